"""The parameters that gradient methods share. A method subclasses one to add its own."""

import math
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dendsom_avalanche.errors import InputError, Unsuitable
from dendsom_avalanche.registry.loading import installed
from dendsom_avalanche.registry.parameters import Parameters
from dendsom_avalanche.registry.problem import BUDGET_BATCH, Problem

type Augmentation = Literal["none", "crop-flip", "simclr"]

_LEARNING_RATES = {"adam": 1e-3, "sgd": 0.03}
_AS_LIST = BeforeValidator(lambda value: [value] if isinstance(value, int | float) else value)
_MILESTONES = [0.7, 0.9]
_UPDATES_PER_TASK = 90  # What batches of 128 give in one pass over Split MNIST.


class OptimizerParameters(Parameters):
    """For a method that makes its own model.

    Parameters
    ----------
    optimizer : {"adam", "sgd"}, default="adam"
    learning_rate : float
        By default 0.001 for Adam, and 0.03 for SGD.
    momentum : float, default=0
        Of SGD.
    weight_decay : float, default=0
        An L2 penalty, as in torch's optimisers.
    schedule : {"constant", "step", "cosine"}, default="constant"
        The learning rate within each task. "step" divides it by 10 at each milestone.
    milestones : list of float, default=[0.7, 0.9]
        As shares of a task's training.
    batch_size : int
        By default, the power of 2 up to 128 that gives about 90 updates a task.
    updates : int, default=1
        The steps on each batch. Each has a new augmentation, and new stored samples.
    augmentation : {"none", "crop-flip", "simclr"}, default="none"
        Of new and stored training images.
    """

    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = Field(
        default_factory=lambda values: _LEARNING_RATES[values["optimizer"]]
    )
    momentum: float = Field(default=0, ge=0, lt=1)
    weight_decay: NonNegativeFloat = 0
    schedule: Literal["constant", "step", "cosine"] = "constant"
    milestones: list[Annotated[float, Field(gt=0, lt=1)]] = _MILESTONES
    batch_size: PositiveInt
    updates: int = Field(default=1, ge=1, le=1000)
    augmentation: Augmentation = "none"

    @classmethod
    def defaults(cls, problem: Problem) -> dict[str, Any]:
        """Return the defaults that depend on the problem."""
        size = 2 ** round(math.log2(problem.training_samples / problem.tasks / _UPDATES_PER_TASK))
        return {"batch_size": min(max(size, 1), BUDGET_BATCH)}

    def check(self, problem: Problem) -> None:
        """Raise `InputError` for bad values, or `Unsuitable` to skip the problem."""
        if problem.steps and (self.batch_size, self.updates) != (BUDGET_BATCH, 1):
            raise InputError(
                f"a budget of steps fixes batch_size at {BUDGET_BATCH}, and updates at 1"
            )
        if self.momentum and self.optimizer != "sgd":
            raise InputError("momentum needs optimizer=sgd")
        if self.milestones != _MILESTONES and self.schedule != "step":
            raise InputError("milestones need schedule=step")
        if self.schedule != "constant" and installed().protocols[problem.protocol].task_free:
            raise Unsuitable("a schedule starts again with each task, and this stream has none")
        if self.augmentation != "none" and len(problem.sample_shape) == 1:
            raise Unsuitable("augmentation needs images, not rows of features")
        if self.augmentation != "none" and problem.protocol == "permuted":
            raise Unsuitable("augmentation needs images whose pixels are in their places")
        if self.augmentation == "simclr" and not problem.in_unit_range:
            raise Unsuitable("the augmentation simclr needs pixels between 0 and 1")


class GradientParameters(OptimizerParameters):
    """For a method that trains one of the installed networks.

    Parameters
    ----------
    network : str
        By default "conv" for colour images, and otherwise "mlp".
    input_mean, input_std : float or list of float, default=0, 1
        Standardise the network's inputs, after augmentation. One value, or one for each channel.
    precision : {"float32", "bfloat16"}, default="float32"
        Of the backbone, by autocast. The weights, the head and the losses stay in float32.
    """

    network: str
    input_mean: Annotated[list[float], _AS_LIST] = Field(default=[0], min_length=1)
    input_std: Annotated[list[PositiveFloat], _AS_LIST] = Field(default=[1], min_length=1)
    precision: Literal["float32", "bfloat16"] = "float32"

    @classmethod
    def defaults(cls, problem: Problem) -> dict[str, Any]:
        return super().defaults(problem) | {"network": "conv" if problem.has_colour else "mlp"}

    def check(self, problem: Problem) -> None:
        if installed().networks[self.network].needs_images and len(problem.sample_shape) == 1:
            raise Unsuitable(f"the network {self.network} needs images, not rows of features")
        super().check(problem)
        channels = problem.sample_shape[0]
        for name, values in ("input_mean", self.input_mean), ("input_std", self.input_std):
            if len(values) not in (1, channels):
                raise InputError(f"{name} has {len(values)} values, and must have 1 or {channels}")


class MemoryParameters(GradientParameters):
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


class ReplayParameters(MemoryParameters):
    """For a method that draws stored samples at each step.

    Parameters
    ----------
    replay_batch_size : int, optional
        How many it draws. By default `batch_size`.
    """

    replay_batch_size: PositiveInt | None = None

    @property
    def replayed(self) -> int:
        """`replay_batch_size`, with its default filled in."""
        return self.replay_batch_size or self.batch_size


class RehearsalParameters(ReplayParameters):
    """For a `RehearsalStrategy`.

    Parameters
    ----------
    storage_policy : {"reservoir", "class-balanced"}, default="reservoir"
        Whether the buffer is a uniform sample of the stream, or of each class.
    """

    storage_policy: Literal["reservoir", "class-balanced"] = "reservoir"
