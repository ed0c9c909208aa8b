"""The training set-up that the gradient baselines share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from dendsom_avalanche.strategies.feeding import ArrayFedTemplate, Minibatches, Samples, samples_of


class AdamStrategy(ArrayFedTemplate):
    """Avalanche's plain supervised loop, which with no plugins is its `Naive` strategy.

    It makes one pass over each experience, or else takes `steps` steps, on batches that `seed`
    alone decides. The model limits its outputs by its module `answers`.
    """

    def __init__(
        self,
        *,
        model: Any,
        learning_rate: float,
        batch_size: int,
        plugins: Sequence[Any] = (),
        criterion: Any = torch.nn.functional.cross_entropy,
        steps: int | None = None,
        seed: int = 0,
        device: str = "cpu",
        evaluator: Any = None,
    ) -> None:
        model.to(device)
        super().__init__(
            model=model,
            optimizer=torch.optim.Adam(model.parameters(), lr=learning_rate, fused=True),
            criterion=criterion,
            train_mb_size=batch_size,
            eval_mb_size=256,  # More would push a convolution out of the cache.
            device=device,
            plugins=plugins,
            evaluator=evaluator,
        )
        if evaluator is None:  # Avalanche's stand-in has no metrics, yet costs a tenth of a step.
            self.plugins.remove(self.evaluator)
        self.steps, self._random = steps, np.random.default_rng(seed)
        self._shuffler = torch.Generator().manual_seed(seed)

    def make_train_dataloader(self, shuffle: bool = True, **kwargs: Any) -> None:
        if self.steps is None:
            super().make_train_dataloader(shuffle, **kwargs)
        else:
            self.feed(samples_of(self.experience, self.adapted_dataset))

    def feed(self, samples: Samples, passes: int = 1) -> None:
        """Learn this experience from `samples`, shuffled: in `steps`, or else in `passes`."""
        size = self.train_mb_size
        count = self.steps * size if self.steps else len(samples) * passes
        orders = [self._random.permutation(len(samples)) for _ in range(0, count, len(samples))]
        self.dataloader = Minibatches(samples, size, order=np.concatenate(orders)[:count])

    def training_epoch(self, **kwargs: Any) -> None:
        with _denormals_as_zero():
            super().training_epoch(**kwargs)
        self.mb_logits = None
        self.optimizer.zero_grad()

    def _before_forward(self, **kwargs: Any) -> None:
        self.model.answers.admit(self.mb_task_id, self.mb_y)
        super()._before_forward(**kwargs)

    def forward(self) -> torch.Tensor:
        logits = self.model.logits(self.mb_x)
        if self.is_training:
            self.mb_logits = logits  # For plugins that need the other tasks' heads too.
        return self.model.answers(logits, self.mb_task_id)


@contextmanager
def _denormals_as_zero() -> Iterator[None]:
    """Adam's averages for idle weights decay into denormal numbers, which are slow to work on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
