"""What a run reports and keeps beside its result. None of it changes the result."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dendsom_avalanche.metrics.continual import Evaluation


class Status(NamedTuple):
    """How far a run has come. Tasks and steps count from 1, and None is not known yet."""

    task: int
    tasks: int
    step: int
    steps: int | None
    accuracy: float | None
    """On the tasks so far, at the latest test."""
    seconds_left: float | None

    def __str__(self) -> str:
        parts = [f"task {self.task} of {self.tasks}"]
        if self.step:
            parts.append(f"step {self.step:,}" + (f" of {self.steps:,}" if self.steps else ""))
        if self.accuracy is not None:
            parts.append(f"accuracy {self.accuracy:.1f}")
        if self.seconds_left is not None:
            minutes, seconds = divmod(round(self.seconds_left), 60)
            parts.append(f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left")
        return ", ".join(parts)


class RunOptions(NamedTuple):
    report: Callable[[Status], None] = lambda _: None
    tensorboard: bool = False
    """Whether to log to the run's folder."""
    checkpoint_key: str | None = None
    """Without one, there are no checkpoints."""
    keep_predictions: Callable[[Evaluation], None] | None = None
    keep_model: Callable[[Any], None] | None = None
    """Called with one of our learners, or with a dict of tensors."""
