"""Averaged gradient episodic memory (Chaudhry et al., 2019)."""

from typing import Any

import torch
from avalanche.benchmarks.utils import concat_datasets
from avalanche.training.plugins import AGEMPlugin

from dendsom_avalanche.strategies.baselines.memory import Memory
from dendsom_avalanche.strategies.feeding import task_labels_of


class BatchedAGEM(AGEMPlugin):
    """Avalanche's A-GEM, without its loader, which fails if tasks outnumber a batch's samples."""

    _memory: Any = None
    reference_gradients: torch.Tensor

    def __init__(self, memory: int, tasks: int) -> None:
        # Its loader is still made, though never read, and needs a sample for each task.
        super().__init__(patterns_per_experience=memory // tasks, sample_size=tasks)

    def before_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        self._memory = Memory.of(concat_datasets(self.buffers))
        self._batch = strategy.train_mb_size, strategy.device

    def before_training_iteration(self, strategy: Any, **kwargs: Any) -> None:
        super().before_training_iteration(strategy, **kwargs)
        if self._memory:  # Avalanche divides by the squared length, which could round to 0.
            self.reference_gradients /= self.reference_gradients.abs().max().clamp(min=1e-30)

    def sample_from_memory(self) -> list[torch.Tensor]:
        batch = self._memory.draw(*self._batch)
        return [*batch[:2], task_labels_of(batch, self.buffers[0])]

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        super().after_training_exp(strategy, **kwargs)
        self._memory = self.buffer_dataloader = None
        self.buffer_dliter: Any = None
        self.reference_gradients = torch.empty(0)
