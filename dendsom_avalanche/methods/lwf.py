"""Learning without forgetting (Li and Hoiem, 2016)."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import LwFPlugin
from pydantic import NonNegativeFloat, PositiveFloat

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import (
    GradientParameters,
    GradientStrategy,
    balance_tasks,
    distillation_loss,
    gradient_method,
)


class LwFParameters(GradientParameters):
    strength: NonNegativeFloat = 1
    temperature: PositiveFloat = 2


class BalancedLwF(LwFPlugin):
    """Avalanche's LwF with the loss behind the figures of van de Ven and Tolias (2019).

    Avalanche's leaves out the factor temperature^2, counts a shared head once however many tasks
    it has learnt, and lets the outputs of new classes grow freely, so that Class-IL gains nothing.
    The distillation is averaged over classes. If it is summed, no new class is ever predicted.
    """

    def before_backward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        lwf = self.lwf
        if lwf.prev_model is not None:
            old = distillation_loss(
                strategy.model,
                strategy.mb_logits,
                lwf.prev_model,
                strategy.mb_x,
                lwf.temperature,
                mean_over_classes=True,
            )
            earlier_tasks = strategy.clock.train_exp_counter
            strategy.loss = balance_tasks(strategy.loss, lwf.alpha * old, earlier_tasks)

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        """Avalanche's needs task labels, and leaves the teacher in training mode."""
        self.lwf.prev_model = deepcopy(strategy.model).eval()


class LwF(GradientStrategy):
    hparams: LwFParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [BalancedLwF(self.hparams.strength, self.hparams.temperature)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="lwf",
        summary="Learning without forgetting",
        strategy=LwF,
        parameters=LwFParameters,
        grid={"strength": [0.3, 1, 3]},
        version=3,
        citation="Li and Hoiem, 2016",
    )
