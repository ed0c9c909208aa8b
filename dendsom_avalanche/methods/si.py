"""Synaptic intelligence (Zenke, Poole and Ganguli, 2017)."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import SynapticIntelligencePlugin
from pydantic import NonNegativeFloat, PositiveFloat

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import GradientParameters, GradientStrategy, gradient_method


class SIParameters(GradientParameters):
    strength: NonNegativeFloat = 1000
    damping: PositiveFloat = 0.1


class CorrectedSI(SynapticIntelligencePlugin):
    """Avalanche's SI, corrected.

    On a CPU, its snapshots of the weights are views that move with them, so every importance is
    0. It also caps importances at 0.001, which the paper does not. Its work in each step is done
    here in place, and the penalty's gradient is added directly.

    Parameters
    ----------
    strength : float
        The penalty is `strength / 2` times the sum of importance times squared change.
    damping : float
        Added to a weight's squared change, by which its importance is divided.
    cap : float, default=inf
        The largest importance.
    excluded : sequence of str, default=()
        The names of layers or parameters that have no penalty.
    """

    def __init__(
        self, strength: float, damping: float, cap: float = math.inf, excluded: Sequence[str] = ()
    ) -> None:
        super().__init__(strength, eps=damping, excluded_parameters=excluded)
        self._strength, self._cap = strength, cap
        self._tracked: dict[str, tuple[torch.Tensor, ...]] = {}

    def before_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        super().before_training_exp(strategy, **kwargs)
        anchors, importances = self.ewc_data
        for name, weights in self.allowed_parameters(strategy.model, self.excluded_parameters):
            anchors[name].data = anchors[name].data.clone()
            stored = anchors, importances, self.syn_data["trajectory"]
            views = [each[name].data.to(weights.device).view_as(weights) for each in stored]
            self._tracked[name] = weights, weights.detach().clone(), *views

    def before_training_iteration(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        """Do nothing: the previous step has already copied the weights."""

    def before_backward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        """Do nothing: `after_backward` adds the penalty's gradient."""

    @torch.no_grad()
    def after_backward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        for weights, _, anchor, importance, _ in self._tracked.values():
            if weights.grad is not None:  # It is None if this step did not use them.
                weights.grad.addcmul_(importance, weights - anchor, value=self._strength)

    @torch.no_grad()
    def after_training_iteration(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        for weights, previous, _, _, path in self._tracked.values():
            if weights.grad is not None:
                path.addcmul_(weights.grad, previous.sub_(weights), value=-1)
                previous.copy_(weights)

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        for name, (*_, path) in self._tracked.items():
            self.syn_data["trajectory"][name].data = path.flatten().cpu()
        self._tracked = {}
        self.update_ewc_data(
            strategy.model,
            self.ewc_data,
            self.syn_data,
            clip_to=self._cap,
            excluded_parameters=self.excluded_parameters,
            c=1,
            eps=self.eps,
        )
        # A negative importance would reward moving a weight without bound.
        for importance in self.ewc_data[1].values():
            importance.data.clamp_(min=0)


class SI(GradientStrategy):
    hparams: SIParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [CorrectedSI(self.hparams.strength, self.hparams.damping)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="si",
        summary="Synaptic intelligence",
        strategy=SI,
        parameters=SIParameters,
        grid={"strength": [30, 1000, 30_000]},
        # Twice van de Ven and Tolias's c, since their penalty has no factor of 1/2.
        step_budget_defaults={"strength": (100, 1000, 0.2)},
        citation="Zenke, Poole and Ganguli, 2017",
    )
