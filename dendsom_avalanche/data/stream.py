"""A continual-learning problem as plain arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dendsom_avalanche.errors import InputError


class Part:
    """The samples of one task, in the order in which they are presented.

    `y` holds the answers to give, counted from 0. `task` holds the task labels that a method is
    allowed to see, and so is all 0 outside Task-IL. With `rows`, the samples are those rows of `x`,
    and are copied only as they are read.
    """

    def __init__(
        self, x: Any, y: np.ndarray, task: np.ndarray, rows: np.ndarray | None = None
    ) -> None:
        self.pool, self.y, self.task, self.rows = x, y, task, rows

    @property
    def x(self) -> Any:
        """An array; for clustering, perhaps a sparse one."""
        return self.pool if self.rows is None else self.pool[self.rows]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: int | slice | np.ndarray) -> "Part":
        if self.rows is None:
            return Part(self.pool[rows], self.y[rows], self.task[rows])
        return Part(self.pool, self.y[rows], self.task[rows], self.rows[rows])


@dataclass(frozen=True, eq=False)
class Stream:
    """What is learnt, part after part, and the test samples of each task."""

    train: list[Part]
    test: list[Part]
    keeps_classes: bool = False
    """Whether its labels are indices into the dataset's classes, unlike positions in a task."""

    def __post_init__(self) -> None:
        for split, parts in (("training", self.train), ("test", self.test)):
            for number, part in enumerate(parts, 1):
                if not len(part):
                    raise InputError(f"task {number} has no {split} samples")

    def joined(self, random: np.random.Generator) -> "Stream":
        """All training samples shuffled into one part, with the same tests."""
        whole = concatenate(self.train)
        return Stream([whole[random.permutation(len(whole))]], self.test, self.keeps_classes)

    @cached_property
    def in_unit_range(self) -> bool:
        """Whether all training values lie between 0 and 1, as pixels do."""
        pools = {id(part.pool): part.pool for part in self.train}.values()
        return all(x.dtype == np.uint8 or (x.min() >= 0 and x.max() <= 1) for x in pools)

    @cached_property
    def all_tests(self) -> Part:
        return concatenate(self.test)


def concatenate(parts: list[Part]) -> Part:
    answers, tasks, rows = zip(*((part.y, part.task, part.rows) for part in parts), strict=True)
    labels, pool = (np.concatenate(answers), np.concatenate(tasks)), parts[0].pool
    if all(part.pool is pool and part.rows is not None for part in parts):
        return Part(pool, *labels, np.concatenate(rows))
    stack = sparse.vstack if sparse.issparse(pool) else np.concatenate
    return Part(stack([part.x for part in parts]), *labels)
