"""Elastic weight consolidation (Kirkpatrick et al., 2017), and online (Schwarz et al., 2018)."""

from typing import Any

import torch
from avalanche.training.plugins import EWCPlugin
from avalanche.training.utils import zerolike_params_dict
from torch import nn

from dendsom_avalanche.strategies.baselines.dense import linear
from dendsom_avalanche.strategies.feeding import Minibatches


class PerSampleEWC(EWCPlugin):
    """Avalanche's EWC, with a Fisher information that squares each sample's gradient.

    Avalanche squares a minibatch's mean gradient, which is far smaller and depends on the size of
    the minibatch. Models must consist of linear and convolutional layers, each applied once.
    A `decay` makes it online EWC.
    """

    def __init__(self, strength: float, decay: float | None = None) -> None:
        super().__init__(strength / 2, "separate" if decay is None else "online", decay)

    def before_backward(self, strategy: Any, **kwargs: Any) -> None:
        """The penalty's gradient is added directly, at a fraction of autograd's cost."""

    @torch.no_grad()
    def after_backward(self, strategy: Any, **kwargs: Any) -> None:
        for task, anchors in self.saved_params.items():
            for name, weights in strategy.model.named_parameters():
                importance, move = self.importances[task][name].data, weights - anchors[name].data
                weights.grad.addcmul_(importance, move, value=2 * self.ewc_lambda)

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        self._batches = Minibatches(strategy.experience.source, 128)
        super().after_training_exp(strategy, **kwargs)
        del self._batches

    def compute_importances(
        self,
        model: Any,
        criterion: Any,
        optimizer: Any,
        dataset: Any,
        device: Any,
        *_: Any,
        **__: Any,
    ) -> dict[str, Any]:
        importances = zerolike_params_dict(model)
        sums = {parameter: importances[name].data for name, parameter in model.named_parameters()}
        passes: dict[Any, tuple[torch.Tensor, torch.Tensor]] = {}

        def remember(layer: Any, inputs: Any, output: torch.Tensor) -> None:
            passes[layer] = inputs[0].detach(), output

        layers = [module for module in model.modules() if list(module.parameters(recurse=False))]
        hooks = [layer.register_forward_hook(remember) for layer in layers]
        try:
            for x, y, tasks in self._batches:
                outputs = model(x.to(device), tasks.to(device))
                loss = nn.functional.cross_entropy(outputs, y.to(device), reduction="sum")
                errors = torch.autograd.grad(loss, [output for _, output in passes.values()])
                for (layer, (inputs, _output)), error in zip(passes.items(), errors, strict=True):
                    weight, bias = _squared_gradients(layer, inputs, error)
                    sums[layer.weight] += weight / len(dataset)
                    if layer.bias is not None:
                        sums[layer.bias] += bias / len(dataset)
        finally:
            for hook in hooks:
                hook.remove()
        return importances


def _squared_gradients(
    layer: Any, inputs: torch.Tensor, errors: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Each sample's gradient of the weight and of the bias, squared and summed over the samples."""
    if isinstance(layer, nn.Linear):  # The gradient is the outer product of error and input.
        return linear(errors.square().T, inputs.square().T), errors.square().sum(dim=0)
    patches = nn.functional.unfold(
        inputs, layer.kernel_size, layer.dilation, layer.padding, layer.stride
    )
    weight = (errors.flatten(2) @ patches.mT).square().sum(dim=0)
    return weight.view_as(layer.weight), errors.sum(dim=(2, 3)).square().sum(dim=0)
