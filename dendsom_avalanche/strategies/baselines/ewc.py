"""Elastic weight consolidation (Kirkpatrick et al., 2017), and online (Schwarz et al., 2018)."""

from typing import Any

import torch
from avalanche.training.plugins import EWCPlugin
from avalanche.training.utils import zerolike_params_dict

from dendsom_avalanche.strategies.baselines.fisher import squared_gradients
from dendsom_avalanche.strategies.baselines.models import evaluating
from dendsom_avalanche.strategies.feeding import Minibatches, samples_of, task_labels_of


class PerSampleEWC(EWCPlugin):
    """Avalanche's EWC, with a Fisher information that squares each sample's gradient.

    Avalanche squares a minibatch's mean gradient, which is far smaller and depends on the size of
    the minibatch. A `decay` makes it online EWC.
    """

    def __init__(self, strength: float, decay: float | None = None) -> None:
        super().__init__(strength / 2, "separate" if decay is None else "online", decay)

    def before_backward(self, strategy: Any, **kwargs: Any) -> None:
        """The penalty's gradient is added directly, at a fraction of autograd's cost."""

    @torch.no_grad()
    def after_backward(self, strategy: Any, **kwargs: Any) -> None:
        for name, weights in strategy.model.named_parameters():
            if weights.grad is None:  # Frozen, or not used.
                continue
            for task, anchors in self.saved_params.items():
                importance, move = self.importances[task][name].data, weights - anchors[name].data
                weights.grad.addcmul_(importance, move, value=2 * self.ewc_lambda)

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        self._strategy = strategy
        super().after_training_exp(strategy, **kwargs)
        del self._strategy

    def compute_importances(self, model: Any, *_: Any, **__: Any) -> dict[str, Any]:
        """On the samples that were learnt. Avalanche passes the experience's own dataset."""
        strategy, importances = self._strategy, zerolike_params_dict(model)
        dataset = strategy.adapted_dataset
        sums = {weights: importances[name].data for name, weights in model.named_parameters()}
        with evaluating(model.modules()):
            for batch in Minibatches(samples_of(strategy.experience, dataset), 128):
                fields = *batch[:2], task_labels_of(batch, dataset)
                x, y, tasks = (field.to(strategy.device) for field in fields)
                for weights, squares in squared_gradients(model, x, y, tasks).items():
                    sums[weights] += squares / len(dataset)
        return importances
