"""The training loop that gradient methods share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin

from dendsom_avalanche.networks import MaskedClassifier, eval_mode
from dendsom_avalanche.networks.wrappers import Autocast, Standardized
from dendsom_avalanche.registry import Context, installed
from dendsom_avalanche.registry.training import GradientParameters
from dendsom_avalanche.strategies.augmentation import AUGMENTATIONS
from dendsom_avalanche.strategies.feeding import ArrayFedTemplate, Minibatches, Samples, samples_of
from dendsom_avalanche.strategies.optimizers import make_optimizer, scheduled_learning_rate

_AUGMENTATION_SEED = 1 << 31  # Above any run's seed, so that its draws are not those of the order.


class GradientStrategy(ArrayFedTemplate):
    """Avalanche's supervised loop with the shared network, optimiser, label mask and budget.

    As it is, this is fine-tuning. A method overrides `training_loss` or `make_plugins`. It makes
    one pass over each experience, or follows `context.epochs` or `context.steps`. The seed decides
    the batches.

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
    mb_original_x : Tensor
        In training, the batch's inputs before augmentation.
    mb_logits : Tensor
        In training, the batch's logits before masking.
    stored_samples : int or None, default=None
        The samples that it keeps outside Avalanche's datasets. With None, the harness looks for
        training samples in its arrays.
    head_bias : bool, default=True
        Whether `make_model` gives the head a bias.
    """

    hparams: Any  # Each subclass names its own type.
    mbatch: list[torch.Tensor]
    mb_original_x: torch.Tensor
    mb_logits: torch.Tensor
    stored_samples: int | None = None
    head_bias = True
    _is_last_update = True

    def __init__(self, *, hparams: Any, context: Context) -> None:
        self.hparams, self.context = hparams, context
        self.model = self.make_model()
        if isinstance(hparams, GradientParameters):
            _wrap_backbone(self.model, hparams)
        self.model.to(context.device)
        super().__init__(
            model=self.model,
            plugins=self.make_plugins(),
            optimizer=make_optimizer(self.model, hparams),
            criterion=self.make_criterion(),
            train_mb_size=hparams.batch_size,
            train_epochs=context.epochs or 1,
            eval_mb_size=256,  # Larger batches push a convolution's inputs out of the cache.
            device=context.device,
            evaluator=None,
        )
        self.plugins.remove(self.evaluator)  # It has no metrics, yet costs a tenth of a step.
        self.steps, self._random = context.steps, np.random.default_rng(context.seed)
        self._shuffler = torch.Generator().manual_seed(context.seed)
        self._augmenter = torch.Generator().manual_seed(context.seed + _AUGMENTATION_SEED)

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

    def augment(self, x: torch.Tensor) -> torch.Tensor:
        """Return a new augmentation of a batch. The current batch is augmented already."""
        return AUGMENTATIONS[self.hparams.augmentation](x, self._augmenter)

    @torch.no_grad()
    def features(self, samples: Samples) -> torch.Tensor:
        """Return the backbone's outputs for some samples, in evaluation mode."""
        batches = Minibatches(samples, self.eval_mb_size)
        with eval_mode(self.model.modules()):
            return torch.cat([self.model.backbone(x.to(self.device)) for x, *_ in batches])

    def training_samples(self) -> Samples:
        """Return the current experience's samples, as the plugins have left them."""
        return samples_of(self.experience, self.adapted_dataset)

    def train_on(self, samples: Samples, epochs: int = 1) -> None:
        """Learn the current experience from `samples`.

        Each of the strategy's epochs makes `epochs` passes over them, or takes the budget's steps.
        """
        size = self.train_mb_size
        count = self.steps * size if self.steps else len(samples) * epochs
        orders = [self._random.permutation(len(samples)) for _ in range(0, count, len(samples))]
        order = np.concatenate(orders)[:count]
        self.dataloader = Minibatches(samples, size, order=order, shuffler=self._shuffler)

    def make_train_dataloader(self, shuffle: bool = True, **kwargs: Any) -> None:
        if self.steps is None:
            super().make_train_dataloader(shuffle, **kwargs)
        else:
            self.train_on(self.training_samples())

    def training_epoch(self, **kwargs: Any) -> None:
        loader, self.dataloader = self.dataloader, _Updates(self)
        try:
            with _flush_denormals():
                super().training_epoch(**kwargs)
        finally:
            self.dataloader = loader
        # Free the batch and gradients, so that they are not counted in the state's size.
        self.mb_original_x = self.mb_logits = torch.empty(0)
        self.optimizer.zero_grad()

    def _before_forward(self, **kwargs: Any) -> None:
        self.model.mask.update(self.mb_task_id, self.mb_y)
        self.mb_original_x, *others = self.mbatch
        self.mbatch = [self.augment(self.mb_original_x), *others]
        super()._before_forward(**kwargs)

    def forward(self) -> torch.Tensor:
        logits = self.model.logits(self.mb_x)
        if self.is_training:
            self.mb_logits = logits
        return self.model.mask(logits, self.mb_task_id)

    def criterion(self) -> torch.Tensor:
        return self.training_loss() if self.is_training else super().criterion()


class _Updates:
    """A strategy's loader for one epoch. It repeats each batch, and sets the learning rate."""

    def __init__(self, strategy: GradientStrategy) -> None:
        self._strategy = strategy
        self._loader: Any = strategy.dataloader

    def __len__(self) -> int:
        return len(self._loader) * self._strategy.hparams.updates

    def __iter__(self) -> Iterator[list[torch.Tensor]]:
        strategy, hparams = self._strategy, self._strategy.hparams
        for number, batch in enumerate(self._loader):
            if hparams.schedule != "constant":  # Otherwise a plugin may have its own scheduler.
                done = strategy.clock.train_exp_epochs * len(self._loader) + number
                progress = done / (strategy.train_epochs * len(self._loader))
                for group in strategy.optimizer.param_groups:
                    group["lr"] = scheduled_learning_rate(hparams, progress)
            for update in range(1, hparams.updates + 1):
                strategy._is_last_update = update == hparams.updates
                yield list(batch)


def _wrap_backbone(model: MaskedClassifier, hparams: GradientParameters) -> None:
    if hparams.precision == "bfloat16":
        model.backbone = Autocast(model.backbone)
    if (hparams.input_mean, hparams.input_std) != ([0], [1]):
        model.backbone = Standardized(model.backbone, hparams.input_mean, hparams.input_std)


@contextmanager
def _flush_denormals() -> Iterator[None]:
    """Adam's averages for unused weights decay into denormal numbers, which are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
