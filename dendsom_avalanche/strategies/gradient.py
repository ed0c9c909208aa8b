"""The training loop that gradient methods share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin

from dendsom_avalanche.networks import MaskedClassifier
from dendsom_avalanche.registry import Context, installed
from dendsom_avalanche.strategies.buffers import ReservoirBuffer
from dendsom_avalanche.strategies.feeding import ArrayFedTemplate, Minibatches, Samples, samples_of
from dendsom_avalanche.strategies.parameters import RehearsalParameters


class GradientStrategy(ArrayFedTemplate):
    """Avalanche's supervised loop with the shared network, optimiser, label mask and budget.

    As it is, this is fine-tuning. A method overrides `training_loss` or `make_plugins`. It makes
    one pass over each experience, or takes `context.steps` steps on batches that the seed decides.

    Parameters
    ----------
    hparams : GradientParameters
        Or any `OptimizerParameters`, if `make_model` is overridden.
    context : Context

    Attributes
    ----------
    hparams, context
        As given.
    model : MaskedClassifier
    mb_x, mb_y, mb_task_id, mb_output : Tensor
        The current batch and its masked logits, as in any Avalanche strategy.
    mb_logits : Tensor
        In training, the batch's logits before masking.
    stored_samples : int or None, default=None
        The samples that it keeps outside Avalanche's datasets. With None, the harness looks for
        training samples in its arrays.
    head_bias : bool, default=True
        Whether `make_model` gives the head a bias.
    """

    hparams: Any  # Each subclass names its own type.
    mb_logits: torch.Tensor
    stored_samples: int | None = None
    head_bias = True

    def __init__(self, *, hparams: Any, context: Context) -> None:
        self.hparams, self.context = hparams, context
        self.model = self.make_model().to(context.device)
        super().__init__(
            model=self.model,
            plugins=self.make_plugins(),
            optimizer=torch.optim.Adam(self.model.parameters(), hparams.learning_rate, fused=True),
            criterion=self.make_criterion(),
            train_mb_size=hparams.batch_size,
            eval_mb_size=256,  # Larger batches push a convolution's inputs out of the cache.
            device=context.device,
            evaluator=None,
        )
        self.plugins.remove(self.evaluator)  # It has no metrics, yet costs a tenth of a step.
        self.steps, self._random = context.steps, np.random.default_rng(context.seed)
        self._shuffler = torch.Generator().manual_seed(context.seed)

    def make_model(self) -> MaskedClassifier:
        """Return the model, by default on the backbone that `hparams.network` names."""
        context = self.context
        backbone = installed().networks[self.hparams.network].build(context)
        return MaskedClassifier(
            backbone, context.sample_shape, context.outputs, context.tasks, self.head_bias
        )

    def make_plugins(self) -> list[SupervisedPlugin]:
        """Return the method's Avalanche plugins. `self.model` exists by then."""
        return []

    def make_criterion(self) -> Callable[[torch.Tensor, torch.Tensor], torch.Tensor]:
        """Return the loss function of masked logits and labels."""
        return torch.nn.functional.cross_entropy

    def training_loss(self) -> torch.Tensor:
        """Return the loss of the current training batch."""
        return super().criterion()

    def training_samples(self) -> Samples:
        """Return the current experience's samples, as the plugins have left them."""
        return samples_of(self.experience, self.adapted_dataset)

    def train_on(self, samples: Samples, epochs: int = 1) -> None:
        """Learn the current experience from `samples`. A budget of steps overrides `epochs`."""
        size = self.train_mb_size
        count = self.steps * size if self.steps else len(samples) * epochs
        orders = [self._random.permutation(len(samples)) for _ in range(0, count, len(samples))]
        self.dataloader = Minibatches(samples, size, order=np.concatenate(orders)[:count])

    def make_train_dataloader(self, shuffle: bool = True, **kwargs: Any) -> None:
        if self.steps is None:
            super().make_train_dataloader(shuffle, **kwargs)
        else:
            self.train_on(self.training_samples())

    def training_epoch(self, **kwargs: Any) -> None:
        with _flush_denormals():
            super().training_epoch(**kwargs)
        # Free the logits and gradients, so that they are not counted in the state's size.
        self.mb_logits = torch.empty(0)
        self.optimizer.zero_grad()

    def _before_forward(self, **kwargs: Any) -> None:
        self.model.mask.update(self.mb_task_id, self.mb_y)
        super()._before_forward(**kwargs)

    def forward(self) -> torch.Tensor:
        logits = self.model.logits(self.mb_x)
        if self.is_training:
            self.mb_logits = logits
        return self.model.mask(logits, self.mb_task_id)

    def criterion(self) -> torch.Tensor:
        return self.training_loss() if self.is_training else super().criterion()


class RehearsalStrategy(GradientStrategy):
    """A `GradientStrategy` with a reservoir buffer, which gets each batch after its loss.

    A method overrides `training_loss`, and calls `sample_buffer` there.

    Parameters
    ----------
    hparams : RehearsalParameters
    context : Context

    Attributes
    ----------
    buffer : ReservoirBuffer
        It is false while it is empty.
    """

    hparams: RehearsalParameters

    def __init__(self, *, hparams: RehearsalParameters, context: Context) -> None:
        capacity = min(hparams.memory, context.training_samples)
        self.buffer = ReservoirBuffer(capacity, as_bytes=context.sample_type == "uint8")
        super().__init__(hparams=hparams, context=context)

    @property
    def stored_samples(self) -> int:  # type: ignore[override]
        """The buffer's length. Override it if the method stores samples elsewhere too."""
        return len(self.buffer)

    def fields_to_store(self) -> list[torch.Tensor]:
        """Return what the buffer keeps of the current batch: inputs, labels and task labels."""
        return [self.mb_x, self.mb_y, self.mb_task_id]

    def sample_buffer(self) -> list[torch.Tensor]:
        """Return a random batch of those fields, on the strategy's device."""
        return self.buffer.sample(self.train_mb_size, self.device)

    def _before_backward(self, **kwargs: Any) -> None:
        self.buffer.add(self.fields_to_store())
        super()._before_backward(**kwargs)


@contextmanager
def _flush_denormals() -> Iterator[None]:
    """Adam's averages for unused weights decay into denormal numbers, which are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
