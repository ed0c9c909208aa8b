"""The parameters that gradient methods share. A method subclasses one to add its own."""

import math
from typing import Any

from pydantic import PositiveFloat, PositiveInt

from dendsom_avalanche.registry import (
    BUDGET_BATCH,
    InputError,
    Parameters,
    Problem,
    Unsuitable,
    installed,
)

_UPDATES_PER_TASK = 90  # What batches of 128 give in one pass over Split MNIST.


class OptimizerParameters(Parameters):
    """For a method that makes its own model.

    Parameters
    ----------
    learning_rate : float, default=0.001
        Of Adam.
    batch_size : int
        By default, the power of 2 up to 128 that gives about 90 updates a task.
    """

    learning_rate: PositiveFloat = 1e-3
    batch_size: PositiveInt

    @classmethod
    def defaults(cls, problem: Problem) -> dict[str, Any]:
        """Return the defaults that depend on the problem."""
        size = 2 ** round(math.log2(problem.training_samples / problem.tasks / _UPDATES_PER_TASK))
        return {"batch_size": min(max(size, 1), BUDGET_BATCH)}

    def check(self, problem: Problem) -> None:
        """Raise `InputError` for bad values, or `Unsuitable` to skip the problem."""
        if problem.steps and self.batch_size != BUDGET_BATCH:
            raise InputError(f"a budget of steps fixes batch_size at {BUDGET_BATCH}")


class GradientParameters(OptimizerParameters):
    """For a method that trains one of the installed networks.

    Parameters
    ----------
    network : str
        By default "conv" for colour images, and otherwise "mlp".
    """

    network: str

    @classmethod
    def defaults(cls, problem: Problem) -> dict[str, Any]:
        colour = len(problem.sample_shape) == 3 and problem.sample_shape[0] > 1
        return super().defaults(problem) | {"network": "conv" if colour else "mlp"}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if installed().networks[self.network].needs_images and len(problem.sample_shape) == 1:
            raise Unsuitable(f"the network {self.network} needs images, not rows of features")


class RehearsalParameters(GradientParameters):
    """For a method that stores samples.

    Parameters
    ----------
    memory : int
        The most samples that are stored. By default 2,000, or a tenth of a smaller dataset.
    """

    memory: PositiveInt

    @classmethod
    def defaults(cls, problem: Problem) -> dict[str, Any]:
        memory = min(2000, math.ceil(problem.training_samples / 10))
        return super().defaults(problem) | {"memory": max(memory, problem.outputs, problem.tasks)}

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.memory < (least := max(problem.outputs, problem.tasks)):
            raise InputError(f"memory must be at least {least}, to hold each class and each task")
