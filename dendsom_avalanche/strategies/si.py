"""Synaptic intelligence (Zenke, Poole and Ganguli, 2017)."""

import math
from typing import Any

from avalanche.training.plugins import SynapticIntelligencePlugin


class CorrectedSI(SynapticIntelligencePlugin):
    """Avalanche's SI, made to act.

    On a CPU, its snapshots of the weights are views that move with them, so every importance is
    0. It also caps importances at 0.001, which the paper does not.
    """

    def before_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        super().before_training_exp(strategy, **kwargs)
        _detach_from_model(self.ewc_data[0])

    def before_training_iteration(self, strategy: Any, **kwargs: Any) -> None:
        super().before_training_iteration(strategy, **kwargs)
        _detach_from_model(self.syn_data["old_theta"])

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        self.update_ewc_data(
            strategy.model,
            self.ewc_data,
            self.syn_data,
            clip_to=math.inf,
            excluded_parameters=self.excluded_parameters,
            c=1,
            eps=self.eps,
        )
        # A negative importance would reward moving a weight without bound.
        for importance in self.ewc_data[1].values():
            importance.data.clamp_(min=0)


def _detach_from_model(snapshot: dict[str, Any]) -> None:
    for weights in snapshot.values():
        weights.data = weights.data.clone()
