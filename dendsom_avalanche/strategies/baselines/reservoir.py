"""Replay that needs no task boundaries, and DER++ (Buzzega et al., 2020) on top of it.

Avalanche's buffers take samples in only when an experience ends. On a task-free stream, that would
let the scoring points decide what is learnt.
"""

from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin
from torch.nn.functional import cross_entropy, mse_loss

from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.strategies.baselines.memory import Memory


class Reservoir(Memory):
    """A uniform sample of all that it has been offered (Vitter, 1985).

    With `as_bytes`, it keeps inputs as pixels of one byte for as long as that loses nothing.
    """

    def __init__(self, size: int, as_bytes: bool = False) -> None:
        super().__init__([])
        self._size, self._offered, self._as_bytes = size, 0, as_bytes

    def __len__(self) -> int:
        return min(self._size, self._offered)

    def offer(self, columns: list[np.ndarray]) -> None:
        if self._as_bytes:
            pixels = np.rint(columns[0].clip(0, 1) * 255).astype(np.uint8)
            self._as_bytes = np.array_equal(as_floats(pixels), columns[0])
            if self._as_bytes:
                columns = [pixels, *columns[1:]]
            elif self._columns:
                self._columns[0] = as_floats(self._columns[0])
        self._columns = self._columns or [
            np.zeros((self._size, *column.shape[1:]), column.dtype) for column in columns
        ]
        numbers = self._offered + np.arange(len(columns[0]))
        lots = torch.rand(len(numbers), dtype=torch.float64).numpy() * (numbers + 1)
        slots = np.where(numbers < self._size, numbers, lots.astype(int))
        for row in np.flatnonzero(slots < self._size):
            for stored, column in zip(self._columns, columns, strict=True):
                stored[slots[row]] = column[row]
        self._offered += len(numbers)


class OnlineReplay(SupervisedPlugin):
    """Adds the loss on a batch from a reservoir, to which it then offers the step's samples."""

    def __init__(self, memory: int, as_bytes: bool) -> None:
        super().__init__()
        self.reservoir = Reservoir(memory, as_bytes)

    def before_backward(self, strategy: Any, **kwargs: Any) -> None:
        if self.reservoir:
            strategy.loss += self.loss(strategy)
        self.reservoir.offer([column.numpy(force=True) for column in self.to_store(strategy)])

    def to_store(self, strategy: Any) -> list[torch.Tensor]:
        return [strategy.mb_x, strategy.mb_y, strategy.mb_task_id]

    def loss(self, strategy: Any) -> torch.Tensor:
        x, y, tasks = self.reservoir.draw(strategy.train_mb_size, strategy.device)
        return cross_entropy(strategy.model(x, tasks), y)


class DarkReplay(OnlineReplay):
    """Holds one stored batch to its logits of that time by `alpha`, and another to its labels.

    Logits are stored and compared before they are masked, so it works with several heads.
    """

    def __init__(self, memory: int, as_bytes: bool, alpha: float, beta: float) -> None:
        super().__init__(memory, as_bytes)
        self._alpha, self._beta = alpha, beta

    def to_store(self, strategy: Any) -> list[torch.Tensor]:
        return [*super().to_store(strategy), strategy.mb_logits]

    def loss(self, strategy: Any) -> torch.Tensor:
        model, batch = strategy.model, (strategy.train_mb_size, strategy.device)
        x, _, _, logits = self.reservoir.draw(*batch)
        distillation = mse_loss(model.logits(x), logits)
        x, y, tasks, _ = self.reservoir.draw(*batch)
        return self._alpha * distillation + self._beta * cross_entropy(model(x, tasks), y)
