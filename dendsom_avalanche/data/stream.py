"""A continual-learning problem as plain arrays."""

from dataclasses import dataclass

import numpy as np

from dendsom_avalanche.errors import InputError


@dataclass(frozen=True)
class Part:
    """The samples of one task, in the order in which they are presented.

    `y` holds the answers to give, counted from 0. `task` holds the task labels that a method is
    allowed to see, and so is all 0 outside Task-IL.
    """

    x: np.ndarray
    y: np.ndarray
    task: np.ndarray

    def __len__(self) -> int:
        return len(self.y)


@dataclass(frozen=True)
class Stream:
    """What is learnt, part after part, and the test samples of each task."""

    train: list[Part]
    test: list[Part]

    def __post_init__(self) -> None:
        for split, parts in (("training", self.train), ("test", self.test)):
            for number, part in enumerate(parts, 1):
                if not len(part):
                    raise InputError(f"task {number} has no {split} samples")

    def joined(self, random: np.random.Generator) -> "Stream":
        """All training samples shuffled into one part, with the same tests."""
        order = random.permutation(sum(map(len, self.train)))
        columns = zip(*((part.x, part.y, part.task) for part in self.train), strict=True)
        return Stream([Part(*(np.concatenate(column)[order] for column in columns))], self.test)
