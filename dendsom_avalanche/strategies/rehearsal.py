"""The base of methods that rehearse from a buffer which is updated at every batch."""

from typing import Any

import torch

from dendsom_avalanche.registry import Context
from dendsom_avalanche.registry.training import RehearsalParameters
from dendsom_avalanche.strategies.buffers import ClassBalancedBuffer, ReservoirBuffer
from dendsom_avalanche.strategies.gradient import GradientStrategy

_BUFFERS = {"reservoir": ReservoirBuffer, "class-balanced": ClassBalancedBuffer}


class RehearsalStrategy(GradientStrategy):
    """A `GradientStrategy` with a buffer, which gets each batch after its last loss.

    A method overrides `training_loss` and calls `sample_buffer` there, or sets `joins_batches`.

    Parameters
    ----------
    hparams : RehearsalParameters
    context : Context

    Attributes
    ----------
    buffer : ReservoirBuffer
        It is false while it is empty.
    joins_batches : bool, default=False
        Whether stored samples are appended to each batch, so that batch norm sees both together.
    mb_new_samples : int
        How many of the current batch's samples are new. They come first.
    """

    hparams: RehearsalParameters
    joins_batches = False

    def __init__(self, *, hparams: RehearsalParameters, context: Context) -> None:
        capacity = min(hparams.memory, context.training_samples)
        self.buffer = _BUFFERS[hparams.storage_policy](capacity, context.sample_type == "uint8")
        super().__init__(hparams=hparams, context=context)

    @property
    def stored_samples(self) -> int:  # type: ignore[override]
        """The buffer's length. Override it if the method stores samples elsewhere too."""
        return len(self.buffer)

    def fields_to_store(self) -> list[torch.Tensor]:
        """Return what the buffer keeps of a batch: unaugmented inputs, labels and task labels."""
        return [self.mb_original_x, self.mb_y, self.mb_task_id]

    def sample_buffer(self) -> list[torch.Tensor]:
        """Return a random batch of those fields, augmented, on the strategy's device."""
        x, *others = self.buffer.sample(self.hparams.replayed, self.device)
        return [self.augment(x), *others]

    def _before_training_iteration(self, **kwargs: Any) -> None:
        self.mb_new_samples = len(self.mb_y)
        if self.joins_batches and self.buffer:
            new = self.mb_x, self.mb_y, self.mb_task_id
            stored = self.buffer.sample(self.hparams.replayed, self.device)[: len(new)]
            self.mbatch = list(map(torch.cat, zip(new, stored, strict=True)))
        super()._before_training_iteration(**kwargs)

    def _before_backward(self, **kwargs: Any) -> None:
        if self._is_last_update:
            self.buffer.add([field[: self.mb_new_samples] for field in self.fields_to_store()])
        super()._before_backward(**kwargs)
