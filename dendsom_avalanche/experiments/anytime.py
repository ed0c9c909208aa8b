"""Tests a strategy while it learns a task, at the same points for every method."""

from collections.abc import Callable
from typing import Any

from avalanche.core import SupervisedPlugin
from avalanche.training.templates import SupervisedTemplate

from dendsom_avalanche.strategies import LearnerStrategy


class PeriodicTests(SupervisedPlugin):
    """Tests after every `every` samples of one experience, except at its end.

    A point within a batch gets the model from before that batch, so that large batches gain
    nothing. Place it first among the plugins, so that no other has begun the next iteration.

    Parameters
    ----------
    samples : int
        The size of the experience.
    every : int
    reads : callable
        Returns how many samples the strategy has fetched from the experience.
    test : callable
        Evaluates the strategy, and returns its accuracies.

    Attributes
    ----------
    accuracies : list of list of float
        What `test` gave, for each point that has been passed.
    """

    def __init__(
        self, samples: int, every: int, reads: Callable[[], int], test: Callable[[], list[float]]
    ) -> None:
        super().__init__()
        self._samples, self._every, self._reads, self._test = samples, every, reads, test
        self.accuracies: list[list[float]] = []

    @property
    def is_complete(self) -> bool:
        """False if a point was never reached, as when a method trains only on its memory."""
        return len(self.accuracies) == (self._samples - 1) // self._every

    def before_training_iteration(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        points_before = (min(self._reads(), self._samples) - 1) // self._every
        if (due := points_before - len(self.accuracies)) > 0:
            attributes = dict(vars(strategy))  # Evaluation overwrites the current batch.
            self.accuracies += [self._test()] * due
            vars(strategy).clear()
            vars(strategy).update(attributes)


def align_batches(strategy: SupervisedTemplate, every: int) -> None:
    """End a `LearnerStrategy`'s large batches at the test points."""
    if isinstance(strategy, LearnerStrategy):
        sizes = range(min(strategy.train_mb_size, every), 0, -1)
        strategy.train_mb_size = next(size for size in sizes if every % size == 0)
