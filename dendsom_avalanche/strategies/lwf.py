"""Learning without forgetting (Li and Hoiem, 2016)."""

from typing import Any

from avalanche.training.plugins import LwFPlugin


class ScaledLwF(LwFPlugin):
    """Avalanche's LwF, weighted so that at `strength=1` each earlier task counts as the new one.

    Avalanche leaves out the factor temperature^2 that keeps the distillation's gradients at the
    scale of the task's own, and counts a shared head once however many tasks it has learnt.
    """

    def __init__(self, strength: float, temperature: float) -> None:
        super().__init__(alpha=0, temperature=temperature)
        self._weight = strength * temperature**2

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        super().after_training_exp(strategy, **kwargs)
        self.lwf.alpha = self._weight * self.lwf.expcount / len(self.lwf.prev_classes_by_task)
