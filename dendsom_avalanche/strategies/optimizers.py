"""The optimisers and learning-rate schedules of `OptimizerParameters`."""

import math

import torch
from torch import nn

from dendsom_avalanche.registry.training import OptimizerParameters


def make_optimizer(model: nn.Module, hparams: OptimizerParameters) -> torch.optim.Optimizer:
    """Return the optimiser that `hparams` describes, for all of a model's parameters."""
    weights, learning_rate, decay = model.parameters(), hparams.learning_rate, hparams.weight_decay
    if hparams.optimizer == "adam":
        return torch.optim.Adam(weights, learning_rate, weight_decay=decay, fused=True)
    # Fused SGD fails with momentum if only some weights have had a gradient.
    fused = not hparams.momentum
    return torch.optim.SGD(
        weights, learning_rate, hparams.momentum, weight_decay=decay, fused=fused
    )


def scheduled_learning_rate(hparams: OptimizerParameters, progress: float) -> float:
    """Return the learning rate once the share `progress` of a task's batches is done."""
    if hparams.schedule == "cosine":
        return hparams.learning_rate * (1 + math.cos(math.pi * progress)) / 2
    milestones = hparams.milestones if hparams.schedule == "step" else []
    return hparams.learning_rate / 10 ** sum(progress >= milestone for milestone in milestones)
