"""Prediction error-based classification (PEC)."""

import math
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
from torch import nn

from dendsom_rivals.teacher import ConvolutionalTeacher

_POOLED_SIDE = 5
_CHUNK_VALUES = 1 << 25

type _Network = Callable[[torch.Tensor], torch.Tensor]


class PEC:
    """For each class, a student network that learns to imitate one frozen, random teacher [1]_.

    A student takes one Adam step for each sample of its class. The prediction is the class whose
    student has the smallest error.

    Parameters
    ----------
    shape : tuple of int
        The shape of one sample.
    convolutional : bool
        Whether the hidden layer is a convolution, rather than fully connected.
    width, teacher_width : int
        The hidden units or channels of a student, and of the teacher.
    outputs : int
        The output dimension of all networks.
    learning_rate : float
        The initial learning rate.
    horizon : float
        The expected number of samples in a class, over which the learning rate decays linearly.
        It stops at 1% of its initial value, so that training continues on a larger class.

    Attributes
    ----------
    classes_ : list of int
        The labels seen so far, in order of first appearance.

    References
    ----------
    .. [1] Zając, Tuytelaars and van de Ven, arXiv:2305.18806.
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
        network = convolutional_network if convolutional else _mlp
        teacher = network(shape, teacher_width, outputs).requires_grad_(False)
        self._teacher: _Network = ConvolutionalTeacher(teacher, shape) if convolutional else teacher
        # All students start from the same weights, so that their errors are comparable.
        self._initial_student = network(shape, width, outputs)
        widest = teacher_width
        if convolutional:  # The teacher holds all its channels at once only after pooling.
            widest = max(width * math.prod(shape[1:]), teacher_width * _POOLED_SIDE**2)
        self._chunk_size = max(1, _CHUNK_VALUES // widest)
        self._students: dict[int, nn.Module] = {}
        self._optimizers: dict[int, torch.optim.Adam] = {}
        self._steps: dict[int, int] = {}

    @property
    def classes_(self) -> list[int]:
        return list(self._students)

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        """Train on each sample once, in the order given.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The samples, as float32.
        y : ndarray of shape (n_samples,)
            The labels.
        """
        x = torch.tensor(X).view(-1, *self._shape)
        steps = zip(x.split(1), self._outputs(self._teacher, x).split(1), y.tolist(), strict=True)
        for sample, target, label in steps:
            if label not in self._students:
                self._students[label], self._steps[label] = deepcopy(self._initial_student), 0
                weights = self._students[label].parameters()
                self._optimizers[label] = torch.optim.Adam(weights, fused=True)
            optimizer, remaining = self._optimizers[label], 1 - self._steps[label] / self._horizon
            optimizer.param_groups[0]["lr"] = self._learning_rate * max(remaining, 0.01)
            nn.functional.mse_loss(self._students[label](sample), target).backward()
            optimizer.step()
            optimizer.zero_grad()
            self._steps[label] += 1

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the negative squared error of each student.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The samples, as float32.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        x = torch.tensor(X).view(-1, *self._shape)
        targets = self._outputs(self._teacher, x)
        errors = [self._outputs(student, x) - targets for student in self._students.values()]
        return -torch.stack(errors, dim=1).square().sum(dim=2).numpy()

    @torch.no_grad()
    def _outputs(self, network: _Network, x: torch.Tensor) -> torch.Tensor:
        return torch.cat([network(chunk) for chunk in x.split(self._chunk_size)])


def _mlp(shape: tuple[int, ...], width: int, outputs: int) -> nn.Sequential:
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
