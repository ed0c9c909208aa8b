"""What a method is told about a benchmark and a run."""

from dataclasses import dataclass, field
from pathlib import Path

SCENARIOS = ("task", "domain", "class")
BUDGET_BATCH = 128
"""The batch size under a budget of steps."""


@dataclass(frozen=True, kw_only=True)
class Problem:
    """All that a method may know of a benchmark before it starts.

    Attributes
    ----------
    dataset : str
        Its name. With `--features`, the encoder's follows, as in "cifar100 on timm/resnet18".
    protocol, scenario : str
    sample_shape : tuple of int
        (channels, height, width), or (features,).
    sample_type : {"uint8", "float32"}
        How samples are stored. A strategy gets floats either way.
    outputs : int
        The labels are 0 to `outputs - 1`.
    tasks, training_samples, test_samples : int
    steps : int or None
        The budget, if it is one of steps of `BUDGET_BATCH` samples for each task.
    epochs : int or None
        The budget, if it is one of several epochs for each task. With neither, it is one pass.
    in_unit_range : bool
        Whether all training values, as floats, lie between 0 and 1.
    """

    dataset: str
    protocol: str = "split"
    scenario: str
    sample_shape: tuple[int, ...]
    sample_type: str
    outputs: int
    tasks: int
    training_samples: int
    test_samples: int
    steps: int | None = None
    epochs: int | None = None
    in_unit_range: bool = True

    @property
    def has_colour(self) -> bool:
        """Whether the samples are images with more than one channel."""
        return len(self.sample_shape) == 3 and self.sample_shape[0] > 1


@dataclass(frozen=True, kw_only=True)
class Context(Problem):
    """A `Problem`, with the settings of one run.

    Attributes
    ----------
    seed : int
    device : {"cpu", "cuda"}
    threads : int
        For code whose results do not depend on it. torch and BLAS are limited to one.
    test_every : int or None
        The training samples between tests during a task, if there are such tests.
    folder : Path
        The run's own folder, for any files that the method writes. It may hold those of an earlier
        attempt at the same run.
    """

    seed: int
    device: str
    threads: int
    test_every: int | None = None
    folder: Path = field(default_factory=Path)
