"""The networks that the gradient baselines share."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from avalanche.models import MultiTaskModule
from torch import nn

from dendsom_avalanche.strategies.baselines.dense import Dense
from dendsom_avalanche.strategies.classifier_module import RULED_OUT

HIDDEN = 400
BATCH_NORMS = nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d


@contextmanager
def evaluating(modules: Iterable[nn.Module]) -> Iterator[None]:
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
def reinitialise(model: nn.Module) -> None:
    """Reset each layer in place. Frozen weights stay, and so do a frozen layer's statistics."""
    frozen = [(values, values.clone()) for values in model.parameters() if not values.requires_grad]
    for layer in model.modules():
        trainable = [values.requires_grad for values in layer.parameters()]
        if (reset := getattr(layer, "reset_parameters", None)) and any(trainable or [True]):
            reset()
    for values, before in frozen:
        values.copy_(before)


def perceptron(inputs: int, hidden: int) -> nn.Sequential:
    """Two hidden layers of ReLUs."""
    return nn.Sequential(
        nn.Flatten(), Dense(inputs, hidden), nn.ReLU(), Dense(hidden, hidden), nn.ReLU()
    )


def convolutional(shape: tuple[int, ...], hidden: int) -> nn.Sequential:
    """Three stages that each halve the image, and one hidden layer.

    There is no batch normalisation: its statistics would forget in a way that no method addresses.
    """
    channels, *sides = shape
    layers: list[nn.Module] = [_ChannelsLast()]
    for width in (32, 64, 64):
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True)]
        layers.append(nn.ReLU())
        channels, sides = width, [math.ceil(side / 2) for side in sides]
    features = channels * math.prod(sides)
    return nn.Sequential(*layers, nn.Flatten(), Dense(features, hidden), nn.ReLU())


class _ChannelsLast(nn.Module):
    """In this layout, convolution and pooling are about half as fast again on a CPU."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return images.to(memory_format=torch.channels_last)


class Answers(nn.Module):
    """The answers that have been trained under each task label, which alone can be given.

    That makes one head per task in Task-IL, and one head over the classes seen so far otherwise.
    Unlike Avalanche's growing heads, nothing changes during evaluation.
    """

    trained: torch.Tensor

    def __init__(self, tasks: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("trained", torch.zeros(tasks, outputs, dtype=torch.bool))

    @property
    def tasks(self) -> list[int]:
        return self.trained.any(dim=1).nonzero().flatten().tolist()

    def admit(self, tasks: torch.Tensor, answers: torch.Tensor) -> None:
        self.trained[tasks, answers] = True

    def forward(
        self, logits: torch.Tensor, tasks: torch.Tensor | int, ruled_out: float = RULED_OUT
    ) -> torch.Tensor:
        return logits.masked_fill(~self.trained[tasks], ruled_out)


class Network(MultiTaskModule):
    """A body that gives `features` values, and a linear head with one output for each answer."""

    def __init__(
        self, body: nn.Module, features: int, outputs: int, tasks: int, bias: bool = True
    ) -> None:
        super().__init__()
        self.body, self.head = body, nn.Linear(features, outputs, bias)
        self.answers = Answers(tasks, outputs)

    def logits(self, x: torch.Tensor) -> torch.Tensor:
        """All outputs, whether they can be the answer or not."""
        if len(x) > 1:
            return self.head(self.body(x))
        # An experience may end in a batch of one, which has no statistics of its own.
        with evaluating(layer for layer in self.modules() if isinstance(layer, BATCH_NORMS)):
            return self.head(self.body(x))

    def forward(self, x: torch.Tensor, task_labels: torch.Tensor | int | None = 0) -> Any:
        """With None, each trained task's outputs by its label, as in any `MultiTaskModule`."""
        logits = self.logits(x)
        if task_labels is None:
            return {task: self.answers(logits, task) for task in self.answers.tasks}
        return self.answers(logits, task_labels)

    def adaptation(self, experience: Any) -> None:
        """Nothing: answers are admitted as they come, so that no look ahead is needed."""
