"""Stored samples as arrays, so that rehearsal reads whole batches."""

from collections import Counter, defaultdict

import numpy as np
import torch
from avalanche.benchmarks.utils import AvalancheDataset
from torch.utils.data import DataLoader

from dendsom_avalanche.data.images import as_floats


class Buffer:
    """Stored samples.

    Parameters
    ----------
    columns : list of ndarray
        Of equal length: the inputs, the labels, the task labels, and any other fields.
    """

    def __init__(self, columns: list[np.ndarray]) -> None:
        self._columns = columns

    @classmethod
    def from_dataset(cls, dataset: AvalancheDataset) -> Buffer:
        """Copy a dataset, such as that of one of Avalanche's storage policies."""
        if not len(dataset):
            return cls([])
        [batch] = DataLoader(dataset, batch_size=len(dataset), collate_fn=dataset.collate_fn)
        return cls([column.numpy() for column in batch])

    def __len__(self) -> int:
        return len(self._columns[0]) if self._columns else 0

    @property
    def labels(self) -> np.ndarray:
        """The stored samples' labels."""
        return self._columns[1][: len(self)] if self._columns else np.empty(0, int)

    def read(self, rows: slice | np.ndarray) -> list[np.ndarray]:
        """Return some rows of each column."""
        return [column[: len(self)][rows] for column in self._columns]

    def sample(
        self, count: int, device: torch.device, where: np.ndarray | None = None
    ) -> list[torch.Tensor]:
        """Return a random batch of at most `count` samples, without replacement.

        `where` is a boolean mask of the samples that may be drawn.
        """
        order = torch.randperm(len(self)).numpy()
        x, *others = self.read((order if where is None else order[where[order]])[:count])
        return [torch.from_numpy(column).to(device) for column in (as_floats(x), *others)]


class ReservoirBuffer(Buffer):
    """A uniform sample of all the samples that were added.

    Avalanche's buffers take samples in only when an experience ends. On a task-free stream, that
    would let the scoring points decide what is learnt.

    Parameters
    ----------
    capacity : int
        The most samples that it holds.
    as_bytes : bool, default=False
        Whether to store inputs as uint8 pixels, for as long as that is lossless.

    References
    ----------
    Vitter, "Random Sampling with a Reservoir", 1985.
    """

    def __init__(self, capacity: int, as_bytes: bool = False) -> None:
        super().__init__([])
        self._capacity, self._seen, self._as_bytes = capacity, 0, as_bytes

    def __len__(self) -> int:
        return min(self._capacity, self._seen)

    def add(self, batch: list[torch.Tensor]) -> None:
        """Give each sample of a batch its chance to be stored. The inputs come first."""
        columns = [column.numpy(force=True) for column in batch]
        if self._as_bytes:
            pixels = np.rint(columns[0].clip(0, 1) * 255).astype(np.uint8)
            self._as_bytes = np.array_equal(as_floats(pixels), columns[0])
            if self._as_bytes:
                columns[0] = pixels
            elif self._columns:
                self._columns[0] = as_floats(self._columns[0])
        self._columns = self._columns or [
            np.zeros((self._capacity, *column.shape[1:]), column.dtype) for column in columns
        ]
        slots = self._slots(columns[1])
        for row in np.flatnonzero(slots < self._capacity):
            for stored, column in zip(self._columns, columns, strict=True):
                stored[slots[row]] = column[row]
        self._seen += len(slots)

    def _slots(self, labels: np.ndarray) -> np.ndarray:
        """Where to store each sample of a batch. One beyond the capacity is not stored."""
        positions = self._seen + np.arange(len(labels))
        draws = torch.rand(len(positions), dtype=torch.float64).numpy() * (positions + 1)
        return np.where(positions < self._capacity, positions, draws.astype(int))


class ClassBalancedBuffer(ReservoirBuffer):
    """A `ReservoirBuffer` with equal room for each class, and a uniform sample of each.

    References
    ----------
    Chrysakis and Moens, "Online Continual Learning from Imbalanced Data", 2020.
    """

    def __init__(self, capacity: int, as_bytes: bool = False) -> None:
        super().__init__(capacity, as_bytes)
        self._slots_of: dict[int, list[int]] = defaultdict(list)
        self._seen_of = Counter[int]()

    def _slots(self, labels: np.ndarray) -> np.ndarray:
        slots = self._seen + np.arange(len(labels))
        draws = torch.rand(len(labels), dtype=torch.float64).tolist()
        for row, (label, draw) in enumerate(zip(labels.tolist(), draws, strict=True)):
            own = self._slots_of[label]
            self._seen_of[label] += 1
            if slots[row] < self._capacity:
                own.append(int(slots[row]))
                continue
            largest = max(self._slots_of.values(), key=len)
            # A class that has dropped samples must not grow, which would favour its later ones.
            is_whole = len(own) == self._seen_of[label] - 1
            if is_whole and len(largest) > len(own) + 1:
                own.append(largest.pop(int(draw * len(largest))))
                slots[row] = own[-1]
            elif (index := int(draw * self._seen_of[label])) < len(own):
                slots[row] = own[index]
        return slots
