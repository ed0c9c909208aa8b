"""Elastic weight consolidation (Kirkpatrick et al., 2017)."""

from typing import Any

import torch
from avalanche.models import avalanche_forward
from avalanche.training.plugins import EWCPlugin
from avalanche.training.utils import zerolike_params_dict
from torch import nn
from torch.utils.data import DataLoader


class PerSampleEWC(EWCPlugin):
    """Avalanche's EWC, with a Fisher information that squares each sample's gradient.

    Avalanche squares a minibatch's mean gradient, which is far smaller and depends on the size of
    the minibatch. Models must consist of linear layers that are each applied once.
    """

    def compute_importances(
        self,
        model: Any,
        criterion: Any,
        optimizer: Any,
        dataset: Any,
        device: Any,
        *args: Any,
        **kwargs: Any,
    ) -> dict[str, Any]:
        importances = zerolike_params_dict(model)
        sums = {parameter: importances[name].data for name, parameter in model.named_parameters()}
        layers = [module for module in model.modules() if list(module.parameters(recurse=False))]
        if not all(isinstance(layer, nn.Linear) for layer in layers):
            raise TypeError("the per-sample Fisher information needs a model of linear layers")

        passes: dict[Any, tuple[torch.Tensor, torch.Tensor]] = {}

        def remember(layer: Any, inputs: Any, output: torch.Tensor) -> None:
            passes[layer] = inputs[0].detach(), output

        hooks = [layer.register_forward_hook(remember) for layer in layers]
        model.eval()
        try:
            for x, y, *_, tasks in DataLoader(dataset, 1024, collate_fn=dataset.collate_fn):
                outputs = avalanche_forward(model, x.to(device), tasks.to(device))
                loss = nn.functional.cross_entropy(outputs, y.to(device), reduction="sum")
                errors = torch.autograd.grad(loss, [output for _, output in passes.values()])
                # A sample's weight gradient is the outer product of its error and its input.
                for (layer, (inputs, _)), error in zip(passes.items(), errors, strict=True):
                    squares = error.square() / len(dataset)
                    sums[layer.weight] += squares.T @ inputs.square()
                    if layer.bias is not None:
                        sums[layer.bias] += squares.sum(dim=0)
        finally:
            model.train()
            for hook in hooks:
                hook.remove()
        return importances
