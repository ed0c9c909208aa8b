"""Prediction error-based classification: each class has a student of one frozen, random teacher."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from dendsom_rivals.teacher import ConvolutionalTeacher

_POOLED_SIDE = 5
_CHUNK_VALUES = 1 << 25

_Network = Callable[[torch.Tensor], torch.Tensor]


class PEC:
    """A student takes a step of Adam for each sample of its class.

    Its rate falls linearly over `horizon` samples, the expected size of a class, but stays above a
    hundredth of the first so that a larger class is still learnt.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        *,
        convolutional: bool,
        width: int,
        teacher_width: int,
        outputs: int,
        learning_rate: float,
        horizon: float,
    ) -> None:
        self._shape, self._learning_rate, self._horizon = shape, learning_rate, horizon
        network = convolutional_network if convolutional else _perceptron
        teacher = network(shape, teacher_width, outputs).requires_grad_(False)
        self._teacher: _Network = ConvolutionalTeacher(teacher, shape) if convolutional else teacher
        self._blank = network(shape, width, outputs)  # All start alike, so their errors compare.
        widest = teacher_width
        if convolutional:  # The teacher's channels are only ever whole after pooling.
            widest = max(width * math.prod(shape[1:]), teacher_width * _POOLED_SIDE**2)
        self._chunk = max(1, _CHUNK_VALUES // widest)
        self._students: dict[int, nn.Module] = {}
        self._optimizers: dict[int, Any] = {}
        self._steps: dict[int, int] = {}

    @property
    def classes_(self) -> list[int]:
        return list(self._students)

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        x = torch.tensor(X).view(-1, *self._shape)
        lessons = zip(x.split(1), self._outputs(self._teacher, x).split(1), y.tolist(), strict=True)
        for sample, target, label in lessons:
            if label not in self._students:
                self._students[label], self._steps[label] = deepcopy(self._blank), 0
                weights = self._students[label].parameters()
                self._optimizers[label] = torch.optim.Adam(weights, fused=True)
            optimizer, left = self._optimizers[label], 1 - self._steps[label] / self._horizon
            optimizer.param_groups[0]["lr"] = self._learning_rate * max(left, 0.01)
            nn.functional.mse_loss(self._students[label](sample), target).backward()
            optimizer.step()
            optimizer.zero_grad()
            self._steps[label] += 1

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        x = torch.tensor(X).view(-1, *self._shape)
        taught = self._outputs(self._teacher, x)
        errors = [self._outputs(student, x) - taught for student in self._students.values()]
        return -torch.stack(errors, dim=1).square().sum(dim=2).numpy()

    @torch.no_grad()
    def _outputs(self, network: _Network, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([network(chunk) for chunk in x.split(self._chunk)])


def _perceptron(shape: tuple[int, ...], width: int, outputs: int) -> nn.Sequential:
    first, last = nn.Linear(math.prod(shape), width), nn.Linear(width, outputs)
    return nn.Sequential(nn.Flatten(), first, nn.LayerNorm(width), nn.GELU(), last)


def convolutional_network(shape: tuple[int, ...], width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(shape[0], width, 3, padding=1),
        nn.InstanceNorm2d(width, affine=True),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(_POOLED_SIDE),
        nn.Flatten(),
        nn.Linear(width * _POOLED_SIDE**2, outputs),
    )
