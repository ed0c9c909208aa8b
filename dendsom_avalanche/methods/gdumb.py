"""GDumb (Prabhu, Torr and Dokania, 2020): store a balanced sample, and learn from it alone."""

from collections.abc import Iterator
from typing import Any

from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import GDumbPlugin
from pydantic import PositiveInt

from dendsom_avalanche.networks import reset_parameters
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import (
    Buffer,
    GradientStrategy,
    MemoryParameters,
    gradient_method,
)


class GDumbParameters(MemoryParameters):
    epochs: PositiveInt = 128
    """The epochs over the buffer after each experience. A budget of steps overrides it."""


class InPlaceGDumb(GDumbPlugin):
    """Avalanche's GDumb, resetting the model in place and fed in whole batches.

    In one pass over the stream it makes `epochs` over its memory, where Avalanche's would make one.
    """

    def __init__(self, memory: int, epochs: int) -> None:
        super().__init__(memory)
        self._epochs = epochs

    def before_train_dataset_adaptation(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        reset_parameters(strategy.model)
        strategy.optimizer.state.clear()

    def after_train_dataset_adaptation(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        """Avalanche's would store from the experience, and ignore other plugins' changes."""
        self.storage_policy.update_from_dataset(strategy.adapted_dataset, strategy)
        strategy.adapted_dataset = self.storage_policy.buffer

    def before_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        strategy.train_on(Buffer.from_dataset(strategy.adapted_dataset), self._epochs)

    def before_eval_dataset_adaptation(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        """Do nothing: the head has all its outputs from the start."""


class GDumb(GradientStrategy):
    hparams: GDumbParameters
    stored_samples = 0  # Excludes Avalanche's buffer, which the harness counts itself.

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [InPlaceGDumb(self.hparams.memory, self.hparams.epochs)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="gdumb",
        summary="Learning afresh from a balanced store of samples",
        strategy=GDumb,
        parameters=GDumbParameters,
        grid=lambda problem: {} if problem.steps else {"epochs": [16, 64, 256]},
        version=2,
        needs_boundaries=False,
        follows_epochs=False,  # It reads the stream once, and has its own epochs on its memory.
        predicts_anytime=False,
        citation="Prabhu, Torr and Dokania, 2020",
        on_request=True,
    )
