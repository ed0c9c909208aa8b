"""Learning without forgetting (Li and Hoiem, 2016)."""

from copy import deepcopy
from typing import Any

from avalanche.training.plugins import LwFPlugin

from dendsom_avalanche.strategies.baselines.distillation import imitation_loss, with_equal_tasks


class BalancedLwF(LwFPlugin):
    """Avalanche's LwF with the loss behind the figures of van de Ven and Tolias (2019).

    Avalanche's leaves out the factor temperature^2, counts a shared head once however many tasks
    it has learnt, and lets the outputs of new classes grow freely, so that Class-IL gains nothing.
    The distillation is averaged over classes. Summed, it keeps new classes from ever winning.
    """

    def before_backward(self, strategy: Any, **kwargs: Any) -> None:
        lwf = self.lwf
        if lwf.prev_model is not None:
            old = imitation_loss(
                strategy.model,
                strategy.mb_logits,
                lwf.prev_model,
                strategy.mb_x,
                lwf.temperature,
                mean_over_classes=True,
            )
            earlier_tasks = strategy.clock.train_exp_counter
            strategy.loss = with_equal_tasks(strategy.loss, lwf.alpha * old, earlier_tasks)

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        """Avalanche's needs task labels, and leaves the teacher in training mode."""
        self.lwf.prev_model = deepcopy(strategy.model).eval()
