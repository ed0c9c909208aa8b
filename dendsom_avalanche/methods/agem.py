"""Averaged gradient episodic memory, A-GEM (Chaudhry et al., 2019)."""

from collections.abc import Iterator
from typing import Any

import torch
from avalanche.benchmarks.utils import concat_datasets
from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import AGEMPlugin

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import (
    Buffer,
    GradientStrategy,
    ReplayParameters,
    gradient_method,
    task_labels_of,
)


class BatchedAGEM(AGEMPlugin):
    """Avalanche's A-GEM, without its loader, which fails if tasks outnumber a batch's samples."""

    _buffer = Buffer([])
    reference_gradients: torch.Tensor

    def __init__(self, memory: int, tasks: int) -> None:
        # Its loader is still made, though never read, and needs a sample for each task.
        super().__init__(patterns_per_experience=memory // tasks, sample_size=tasks)

    def before_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._buffer = Buffer.from_dataset(concat_datasets(self.buffers))
        self._strategy = strategy

    def before_training_iteration(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        super().before_training_iteration(strategy, **kwargs)
        if self._buffer:  # Avalanche divides by the squared length, which could round to 0.
            self.reference_gradients /= self.reference_gradients.abs().max().clamp(min=1e-30)

    def sample_from_memory(self) -> list[torch.Tensor]:
        strategy = self._strategy
        batch = self._buffer.sample(strategy.hparams.replayed, strategy.device)
        return [strategy.augment(batch[0]), batch[1], task_labels_of(batch, self.buffers[0])]

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        super().after_training_exp(strategy, **kwargs)
        self._buffer, self.buffer_dataloader = Buffer([]), None
        self.buffer_dliter: Any = None
        del self._strategy
        self.reference_gradients = torch.empty(0)


class AGEM(GradientStrategy):
    hparams: ReplayParameters
    stored_samples = 0  # Excludes Avalanche's buffer, which the harness counts itself.

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [BatchedAGEM(self.hparams.memory, self.context.tasks)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="a-gem",
        summary="Steps that do not raise the loss on stored samples",
        strategy=AGEM,
        parameters=ReplayParameters,
        citation="Chaudhry et al., 2019a",
        on_request=True,
    )
