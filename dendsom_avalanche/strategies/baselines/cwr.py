"""Copying weights with re-initialisation: CWR (Lomonaco and Maltoni, 2017) and CWR+ (2019).

AR1 is CWR+ with synaptic intelligence on the body, in place of freezing it.
"""

from typing import Any, Literal

import torch
from avalanche.core import SupervisedPlugin

from dendsom_avalanche.strategies.baselines.models import reinitialise


class CopyWeights(SupervisedPlugin):
    """Each task trains a fresh head, whose rows for the task's classes are then kept for good.

    With a `centring`, that head starts from 0, and the rows are kept less a mean: that of the
    "task"'s rows, as in the paper, or that of all rows "seen" so far, as in van de Ven, Li and
    Tolias (2021). With `freeze`, only the first task trains the body.
    """

    def __init__(self, *, centring: Literal["task", "seen"] | None, freeze: bool) -> None:
        super().__init__()
        self._centring, self._freeze = centring, freeze

    @torch.no_grad()
    def before_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        head = strategy.model.head
        self._kept = [
            (values, values.clone()) for values in head.parameters() if values.requires_grad
        ]
        self._classes: set[int] = set()
        if self._centring:
            for values, _ in self._kept:
                values.zero_()
        else:
            reinitialise(head)
        if self._freeze and strategy.clock.train_exp_counter:
            strategy.model.body.requires_grad_(False).eval()  # Or batch norm would go on learning.

    def before_forward(self, strategy: Any, **kwargs: Any) -> None:
        self._classes.update(strategy.mb_y.tolist())

    @torch.no_grad()
    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        classes, seen = sorted(self._classes), strategy.model.answers.trained.any(dim=0)
        for values, kept in self._kept:
            kept[classes] = values[classes]
            if self._centring:
                kept[classes] -= kept[seen if self._centring == "seen" else classes].mean()
            values.copy_(kept)
        del self._kept
