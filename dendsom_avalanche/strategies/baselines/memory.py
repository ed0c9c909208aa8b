"""Stored samples as arrays, so that rehearsal is fed in whole batches too."""

from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from dendsom_avalanche.data.images import as_floats


class Memory:
    """Columns of equal length: samples, answers, task labels, and whatever else was stored."""

    def __init__(self, columns: list[np.ndarray]) -> None:
        self._columns = columns

    @classmethod
    def of(cls, dataset: Any) -> "Memory | None":
        """The contents of one of Avalanche's buffers, if it has any."""
        if not len(dataset):
            return None
        [whole] = DataLoader(dataset, batch_size=len(dataset), collate_fn=dataset.collate_fn)
        return cls([column.numpy() for column in whole])

    def __len__(self) -> int:
        return len(self._columns[0])

    def read(self, rows: slice | np.ndarray) -> list[np.ndarray]:
        return [column[rows] for column in self._columns]

    def draw(self, count: int, device: torch.device) -> list[torch.Tensor]:
        """A random batch without repeats: all samples, if there are no more than `count`."""
        x, *others = self.read(torch.randperm(len(self))[:count].numpy())
        return [torch.from_numpy(column).to(device) for column in (as_floats(x), *others)]
