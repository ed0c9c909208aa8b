"""GDumb (Prabhu, Torr and Dokania, 2020): store a balanced sample, and learn from it alone."""

from typing import Any

from avalanche.training.plugins import GDumbPlugin

from dendsom_avalanche.strategies.baselines.memory import Memory
from dendsom_avalanche.strategies.baselines.models import reinitialise


class InPlaceGDumb(GDumbPlugin):
    """Avalanche's GDumb, resetting the model in place and fed in whole batches.

    In one pass over the stream it makes `epochs` over its memory, where Avalanche's would make one.
    """

    def __init__(self, memory: int, epochs: int) -> None:
        super().__init__(memory)
        self._epochs = epochs

    def before_train_dataset_adaptation(self, strategy: Any, **kwargs: Any) -> None:
        reinitialise(strategy.model)
        strategy.optimizer.state.clear()

    def after_train_dataset_adaptation(self, strategy: Any, **kwargs: Any) -> None:
        """Avalanche's stores from the experience, whatever another plugin has made of it."""
        self.storage_policy.update_from_dataset(strategy.adapted_dataset, strategy)
        strategy.adapted_dataset = self.storage_policy.buffer

    def before_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        strategy.feed(Memory.of(strategy.adapted_dataset), self._epochs)

    def before_eval_dataset_adaptation(self, strategy: Any, **kwargs: Any) -> None:
        """The networks do not grow."""
