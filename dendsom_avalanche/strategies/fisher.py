"""Per-sample gradients, squared and summed: the diagonal of the empirical Fisher information."""

from collections import Counter
from typing import Any

import torch
from torch import nn
from torch.nn.functional import batch_norm, cross_entropy, unfold

from dendsom_avalanche.networks.dense import Dense, linear
from dendsom_avalanche.networks.layers import BatchNorm, Conv3x3
from dendsom_avalanche.networks.modules import BATCH_NORMS

_MAX_VALUES = 1 << 24


def squared_gradients(
    model: nn.Module, x: torch.Tensor, y: torch.Tensor, tasks: torch.Tensor
) -> dict[torch.Tensor, torch.Tensor]:
    """For each trainable parameter of a model in evaluation mode, the sum over a minibatch.

    Linear, convolutional and batch-norm layers need one backward pass in all. Any other layer
    needs a pass for each sample.
    """
    sums = _in_one_pass(model, x, y, tasks)
    others = [p for p in model.parameters() if p.requires_grad and p not in sums]
    for sample in range(len(x) if others else 0):
        row = slice(sample, sample + 1)
        loss = cross_entropy(model(x[row], tasks[row]), y[row])
        gradients = torch.autograd.grad(loss, others, materialize_grads=True)
        for weights, gradient in zip(others, gradients, strict=True):
            sums[weights] = gradient.square() + sums.get(weights, 0)
    return sums


def _in_one_pass(
    model: nn.Module, x: torch.Tensor, y: torch.Tensor, tasks: torch.Tensor
) -> dict[torch.Tensor, torch.Tensor]:
    calls: list[tuple[Any, torch.Tensor, torch.Tensor]] = []

    def record(layer: nn.Module, inputs: Any, output: torch.Tensor) -> torch.Tensor:
        calls.append((layer, inputs[0].detach(), output))
        return output.clone()  # An activation may work in place.

    layers = [layer for layer in model.modules() if _has_closed_form(layer)]
    hooks = [layer.register_forward_hook(record, prepend=True) for layer in layers]
    try:
        loss = cross_entropy(model(x, tasks), y, reduction="sum")
    finally:
        for hook in hooks:
            hook.remove()

    # A parameter that is used twice has one gradient for both uses, to be squared as a whole.
    uses = Counter(weights for layer, *_ in calls for weights in layer.parameters())
    owners = Counter(weights for _, weights in model.named_parameters(remove_duplicate=False))
    calls = [
        (layer, inputs, output)
        for layer, inputs, output in calls
        if len(inputs) == len(x) and all(uses[p] == owners[p] == 1 for p in layer.parameters())
    ]
    outputs = [output for *_, output in calls]
    output_grads = torch.autograd.grad(loss, outputs, materialize_grads=True) if calls else ()
    sums: dict[torch.Tensor, torch.Tensor] = {}
    for (layer, inputs, _), output_grad in zip(calls, output_grads, strict=True):
        # A convolution has a whole gradient for each sample, so a large one takes few at a time.
        size = max(_MAX_VALUES // layer.weight.numel(), 1) if inputs.ndim > 2 else len(x)
        for chunk in zip(inputs.float().split(size), output_grad.float().split(size), strict=True):
            squares = _weight_and_bias(layer, *chunk)
            for weights, term in zip((layer.weight, layer.bias), squares, strict=True):
                if weights is not None and weights.requires_grad:
                    sums[weights] = term + sums.get(weights, 0)
    return sums


def _has_closed_form(layer: Any) -> bool:
    if not any(weights.requires_grad for weights in layer.parameters()):
        return False
    if type(layer) in (nn.Conv2d, Conv3x3):
        numeric_padding = not isinstance(layer.padding, str)
        return numeric_padding and layer.groups == 1 and layer.padding_mode == "zeros"
    if type(layer) in (*BATCH_NORMS, BatchNorm):
        return layer.track_running_stats
    return type(layer) in (nn.Linear, Dense)


@torch.no_grad()
def _weight_and_bias(
    layer: Any, inputs: torch.Tensor, output_grads: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the summed squared gradients of a layer's weight and bias."""
    if isinstance(layer, nn.Linear) and inputs.ndim == 2:  # A gradient is an outer product.
        return linear(output_grads.square().T, inputs.square().T), output_grads.square().sum(dim=0)
    # Below, `output_grads` is (samples, outputs, positions), and gradients sum over positions.
    if isinstance(layer, nn.Linear):
        output_grads = output_grads.flatten(1, -2).mT
        gradients = output_grads @ inputs.flatten(1, -2)
    elif isinstance(layer, nn.Conv2d):
        output_grads = output_grads.flatten(2)
        geometry: Any = layer.kernel_size, layer.dilation, layer.padding, layer.stride
        gradients = output_grads @ unfold(inputs, *geometry).mT
    else:
        output_grads = output_grads.reshape(*output_grads.shape[:2], -1)
        standardised = batch_norm(inputs, layer.running_mean, layer.running_var, eps=layer.eps)
        gradients = (output_grads * standardised.reshape(output_grads.shape)).sum(dim=2)
    weight = gradients.square().sum(dim=0).view_as(layer.weight)
    return weight, output_grads.sum(dim=2).square().sum(dim=0)
