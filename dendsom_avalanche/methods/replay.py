"""Experience replay: each batch is joined by stored samples."""

from collections.abc import Iterator
from typing import Any

import torch
from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import ReplayPlugin

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import (
    Buffer,
    GradientStrategy,
    ReplayParameters,
    gradient_method,
)


class BatchedReplay(ReplayPlugin):
    """Avalanche's replay, without its loader, which fetches one sample at a time."""

    _buffer = Buffer([])

    def before_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._buffer = Buffer.from_dataset(self.storage_policy.buffer)

    def before_training_iteration(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        if self._buffer:
            stored = self._buffer.sample(strategy.hparams.replayed, strategy.device)
            strategy.mbatch = list(map(torch.cat, zip(strategy.mbatch, stored, strict=True)))

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._buffer = Buffer([])
        super().after_training_exp(strategy, **kwargs)


class Replay(GradientStrategy):
    hparams: ReplayParameters
    stored_samples = 0  # Excludes Avalanche's buffer, which the harness counts itself.

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [BatchedReplay(self.hparams.memory)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="replay",
        summary="Rehearsal of as many samples from each task",
        strategy=Replay,
        parameters=ReplayParameters,
        version=2,
    )
