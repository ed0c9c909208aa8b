"""Copying weights with re-initialisation, CWR (Lomonaco and Maltoni, 2017)."""

from collections.abc import Iterator
from typing import Any, Literal

import torch
from avalanche.core import SupervisedPlugin

from dendsom_avalanche.networks import reset_parameters
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientParameters, GradientStrategy, gradient_method


class CopyWeights(SupervisedPlugin):
    """Each task trains a fresh head, whose rows for the task's classes are then consolidated.

    Parameters
    ----------
    centring : {"task", "seen"} or None
        With it, the head starts from 0, and a mean is subtracted from the task's rows: their own,
        as in the paper, or that of all rows seen so far, as in van de Ven, Li and Tolias (2021).
    freeze : bool
        Whether only the first task trains the backbone.
    """

    def __init__(self, *, centring: Literal["task", "seen"] | None, freeze: bool) -> None:
        super().__init__()
        self._centring, self._freeze = centring, freeze

    @torch.no_grad()
    def before_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        head = strategy.model.head
        self._consolidated = [
            (values, values.clone()) for values in head.parameters() if values.requires_grad
        ]
        self._classes: set[int] = set()
        if self._centring:
            for values, _ in self._consolidated:
                values.zero_()
        else:
            reset_parameters(head)
        if self._freeze and strategy.clock.train_exp_counter:
            # In training mode, batch norm would still update its statistics.
            strategy.model.backbone.requires_grad_(False).eval()

    def before_forward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._classes.update(strategy.mb_y.tolist())

    @torch.no_grad()
    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        classes, seen = sorted(self._classes), strategy.model.mask.labels
        for values, consolidated in self._consolidated:
            consolidated[classes] = values[classes]
            if self._centring:
                consolidated[classes] -= consolidated[
                    seen if self._centring == "seen" else classes
                ].mean()
            values.copy_(consolidated)
        del self._consolidated


class CWR(GradientStrategy):
    hparams: GradientParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [CopyWeights(centring=None, freeze=True)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="cwr",
        summary="Each task's rows of the head, on a frozen backbone",
        strategy=CWR,
        scenarios=("class",),
        predicts_anytime=False,
        citation="Lomonaco and Maltoni, 2017",
        on_request=True,
    )
