"""The training set-up that the gradient baselines share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from dendsom_avalanche.strategies.benchmark import source_of
from dendsom_avalanche.strategies.feeding import ArrayFedTemplate, Minibatches, Samples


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
            evaluator=None,
        )
        self.plugins.remove(self.evaluator)  # It has no metrics, yet costs a tenth of a small step.
        self.steps, self._random = steps, np.random.default_rng(seed)

    def make_train_dataloader(self, shuffle: bool = True, **kwargs: Any) -> None:
        source = source_of(self.experience)
        if source is None:
            raise TypeError("the baselines learn from benchmarks that make_benchmark has made")
        self.feed(source)

    def feed(self, samples: Samples, passes: int | None = None) -> None:
        """Learn this experience from `samples`: in their order, or in `passes` shuffled passes."""
        size = self.train_mb_size
        if self.steps is None and passes is None:
            self.dataloader = Minibatches(samples, size)
            return
        count = self.steps * size if self.steps else len(samples) * (passes or 1)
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
