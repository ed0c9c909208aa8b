"""Helpers that work on any torch module."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import nn

BATCH_NORMS = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d


@contextmanager
def eval_mode(modules: Iterable[nn.Module]) -> Iterator[None]:
    """Put some modules in evaluation mode for a while, without their children."""
    training = [module for module in modules if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


@torch.no_grad()
def reset_parameters(model: nn.Module) -> None:
    """Reset each layer in place. Frozen weights stay, and so do a frozen layer's statistics."""
    frozen = [(values, values.clone()) for values in model.parameters() if not values.requires_grad]
    for layer in model.modules():
        trainable = [values.requires_grad for values in layer.parameters()]
        if (reset := getattr(layer, "reset_parameters", None)) and any(trainable or [True]):
            reset()
    for values, before in frozen:
        values.copy_(before)
