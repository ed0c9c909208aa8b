"""The networks that the gradient baselines share."""

import math
from typing import Any

import torch
from avalanche.models import MultiTaskModule
from torch import nn

from dendsom_avalanche.strategies.baselines.dense import Dense
from dendsom_avalanche.strategies.classifier_module import RULED_OUT

HIDDEN = 400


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
        return self.head(self.body(x))

    def forward(self, x: torch.Tensor, task_labels: torch.Tensor | int = 0) -> torch.Tensor:
        return self.answers(self.logits(x), task_labels)

    def adaptation(self, experience: Any) -> None:
        """Nothing: answers are admitted as they come, so that no look ahead is needed."""
