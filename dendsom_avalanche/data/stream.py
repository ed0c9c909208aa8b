"""A continual-learning problem as plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dendsom_avalanche.errors import InputError

type Samples = np.ndarray | sparse.sparray


class Part:
    """The samples of one experience (usually one task), in the order in which they are presented.

    Indexing with a slice, a mask or an array of indices returns another `Part`.

    Parameters
    ----------
    x : ndarray or sparse array of shape (n, features) or (n, C, H, W)
        The samples. Only clustering streams may be sparse.
    y : ndarray of int, of shape (n_samples,)
        The target of each sample, counted from 0.
    task : ndarray of int, of shape (n_samples,)
        The task labels that a method may see. They are all 0 outside Task-IL.
    rows : ndarray of int, of shape (n_samples,), default=None
        Indices into `x`, as in `torch.utils.data.Subset`. None selects all of `x`.

    Attributes
    ----------
    x : ndarray or sparse array
        The selected samples. With `rows`, each access makes a copy.
    data : ndarray or sparse array
        The array that was passed as `x`. Several parts may share it.
    y, task, rows
        As passed.
    """

    def __init__(
        self, x: Samples, y: np.ndarray, task: np.ndarray, rows: np.ndarray | None = None
    ) -> None:
        self.data, self.y, self.task, self.rows = x, y, task, rows

    @property
    def x(self) -> Samples:
        return self.data if self.rows is None else self.data[self.rows]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: int | slice | np.ndarray) -> Part:
        if self.rows is None:
            return Part(self.data[rows], self.y[rows], self.task[rows])
        return Part(self.data, self.y[rows], self.task[rows], self.rows[rows])


@dataclass(frozen=True, eq=False)
class Stream:
    """A benchmark: the training parts in order, and the test samples of each task.

    Parameters
    ----------
    train : list of Part
        One part for each training experience.
    test : list of Part
        One part for each task.
    keeps_classes : bool, default=False
        Whether targets are indices into `Dataset.classes`, and not, say, positions within a task.

    Attributes
    ----------
    all_tests : Part
        The test parts, concatenated.
    in_unit_range : bool
        Whether all training values lie between 0 and 1. uint8 pixels count as such.

    Raises
    ------
    InputError
        If a part is empty.
    """

    train: list[Part]
    test: list[Part]
    keeps_classes: bool = False

    def __post_init__(self) -> None:
        for split, parts in (("training", self.train), ("test", self.test)):
            for number, part in enumerate(parts, 1):
                if not len(part):
                    raise InputError(f"task {number} has no {split} samples")

    def joined(self, random: np.random.Generator) -> Stream:
        """Return the stream for joint training: all training samples shuffled into one part."""
        samples = concatenate(self.train)
        return Stream([samples[random.permutation(len(samples))]], self.test, self.keeps_classes)

    @cached_property
    def in_unit_range(self) -> bool:
        arrays = {id(part.data): part.data for part in self.train}.values()
        return all(x.dtype == np.uint8 or (x.min() >= 0 and x.max() <= 1) for x in arrays)

    @cached_property
    def all_tests(self) -> Part:
        return concatenate(self.test)


def concatenate(parts: list[Part]) -> Part:
    """Concatenate parts. If they all index the same array, no samples are copied."""
    y, task, rows = zip(*((part.y, part.task, part.rows) for part in parts), strict=True)
    labels, x = (np.concatenate(y), np.concatenate(task)), parts[0].data
    if all(part.data is x and part.rows is not None for part in parts):
        return Part(x, *labels, np.concatenate(rows))
    stack = sparse.vstack if sparse.issparse(x) else np.concatenate
    return Part(stack([part.x for part in parts]), *labels)
