"""Elastic weight consolidation (Kirkpatrick et al., 2017)."""

from collections.abc import Iterator
from typing import Any

import torch
from avalanche.core import SupervisedPlugin
from avalanche.training.plugins import EWCPlugin
from avalanche.training.utils import zerolike_params_dict
from pydantic import NonNegativeFloat
from torch import nn

from dendsom_avalanche.networks import eval_mode
from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import (
    GradientParameters,
    GradientStrategy,
    Minibatches,
    gradient_method,
    squared_gradients,
    task_labels_of,
)


class EWCParameters(GradientParameters):
    """`strength` (100,000) is the weight of the penalty."""

    strength: NonNegativeFloat = 1e5


class PerSampleEWC(EWCPlugin):
    """Avalanche's EWC, with a Fisher information that squares each sample's gradient.

    Avalanche squares a minibatch's mean gradient, which is far smaller and depends on the size of
    the minibatch.

    Parameters
    ----------
    strength : float
        The penalty is `strength / 2` times the sum of importance times squared change.
    decay : float, optional
        With it, this is online EWC: one sum of importances, multiplied by `decay` at each task.
    """

    def __init__(self, strength: float, decay: float | None = None) -> None:
        super().__init__(strength / 2, "separate" if decay is None else "online", decay)

    def before_backward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        """Do nothing: `after_backward` adds the penalty's gradient, far faster than autograd."""

    @torch.no_grad()
    def after_backward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        for name, weights in strategy.model.named_parameters():
            if weights.grad is None:  # Frozen, or not used.
                continue
            for task, anchors in self.saved_params.items():
                importance = self.importances[task][name].data
                change = weights - anchors[name].data
                weights.grad.addcmul_(importance, change, value=2 * self.ewc_lambda)

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        self._strategy = strategy
        super().after_training_exp(strategy, **kwargs)
        del self._strategy

    def compute_importances(self, model: nn.Module, *_: Any, **__: Any) -> dict[str, Any]:
        """Use the samples that were learnt, which a plugin may have changed."""
        strategy, importances = self._strategy, zerolike_params_dict(model)
        dataset = strategy.adapted_dataset
        sums: dict[torch.Tensor, torch.Tensor] = {
            weights: importances[name].data for name, weights in model.named_parameters()
        }
        with eval_mode(model.modules()):
            for batch in Minibatches(strategy.training_samples(), 128):
                fields = *batch[:2], task_labels_of(batch, dataset)
                x, y, tasks = (field.to(strategy.device) for field in fields)
                for weights, squares in squared_gradients(model, x, y, tasks).items():
                    sums[weights] += squares / len(dataset)
        return importances


class EWC(GradientStrategy):
    hparams: EWCParameters
    stored_samples = 0

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [PerSampleEWC(self.hparams.strength)]


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="ewc",
        summary="Elastic weight consolidation",
        strategy=EWC,
        parameters=EWCParameters,
        grid={"strength": [1e3, 1e5, 1e7]},
        step_budget_defaults={"strength": (1e7, 1e6, 1e8)},
        rereads=True,
        citation="Kirkpatrick et al., 2017",
    )
