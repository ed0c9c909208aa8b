"""Incremental classifier and representation learning, iCaRL (Rebuffi et al., 2017)."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin
from avalanche.training.losses import ICaRLLossPlugin
from torch.nn.functional import normalize

from dendsom_avalanche.strategies.baselines.memory import Memory
from dendsom_avalanche.strategies.baselines.models import evaluating
from dendsom_avalanche.strategies.feeding import Minibatches, Samples, samples_of


class SoftenedLoss(ICaRLLossPlugin):
    """Avalanche's loss, with the earlier network's outputs divided by a `temperature`.

    The paper has none. With 2, as van de Ven and Tolias have it, later classes are learnt better.
    """

    old_logits: torch.Tensor | None

    def __init__(self, temperature: float) -> None:
        super().__init__()
        self._temperature = temperature

    def before_forward(self, strategy: Any, **kwargs: Any) -> None:
        super().before_forward(strategy, **kwargs)
        if self.old_logits is not None:
            self.old_logits /= self._temperature

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        """Avalanche's needs `targets`, and leaves the teacher in training mode."""
        self.old_model = deepcopy(strategy.model).eval()
        self.old_classes = strategy.model.answers.trained.any(dim=0).nonzero().flatten().tolist()


class Exemplars(SupervisedPlugin):
    """iCaRL's memory and its nearest-mean answers.

    Avalanche's own needs `nc_benchmark`, averages each image with its mirror image, digits too,
    stops herding after 1,000 tries, and gives classes yet to come a mean of 0 that can win.
    """

    def __init__(self, memory: int) -> None:
        super().__init__()
        self._memory = memory
        self.by_class: dict[int, Memory] = {}
        self._means: torch.Tensor | None = None

    def before_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        if self.by_class:
            new = samples_of(strategy.experience, strategy.adapted_dataset)
            strategy.feed(_Union([new, *self.by_class.values()]))

    def after_training_exp(self, strategy: Any, **kwargs: Any) -> None:
        new = Memory(samples_of(strategy.experience, strategy.adapted_dataset).read(slice(None)))
        features, answers = _features(strategy, new), new.read(slice(None))[1]
        classes = np.unique(answers).tolist()
        share = self._memory // len({*self.by_class, *classes})
        for label, kept in self.by_class.items():
            self.by_class[label] = Memory(kept.read(np.arange(min(share, len(kept)))))
        for label in classes:
            rows = np.flatnonzero(answers == label)
            self.by_class[label] = Memory(new.read(rows[herd(features[rows], share)]))

        self._means = torch.zeros_like(strategy.model.head.weight)
        for label, kept in self.by_class.items():
            self._means[label] = normalize(_features(strategy, kept).mean(dim=0), dim=0)

    def after_eval_forward(self, strategy: Any, **kwargs: Any) -> None:
        if self._means is not None:
            nearness = normalize(strategy.model.body(strategy.mb_x)) @ self._means.T
            strategy.mb_output = strategy.model.answers(nearness, strategy.mb_task_id)


def herd(features: torch.Tensor, count: int) -> list[int]:
    """Rows of unit length, each of which brings the mean of those so far nearest to that of all."""
    chosen: list[int] = []
    mean = features.mean(dim=0)
    wanted, taken = mean.clone(), torch.zeros_like(features[:, 0])
    for _ in range(min(count, len(features))):
        chosen.append(int((features @ wanted + taken).argmax()))
        taken[chosen[-1]] = -torch.inf
        wanted += mean - features[chosen[-1]]
    return chosen


@torch.no_grad()
def _features(strategy: Any, samples: Samples) -> torch.Tensor:
    batches = Minibatches(samples, strategy.eval_mb_size)
    with evaluating(strategy.model.modules()):
        features = [strategy.model.body(x.to(strategy.device)) for x, *_ in batches]
    return normalize(torch.cat(features))


class _Union:
    def __init__(self, members: list[Samples]) -> None:
        self._members = members
        self._starts = np.cumsum([0, *map(len, members)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def read(self, rows: Any) -> list[np.ndarray]:
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        pieces = [
            self._members[owner].read(rows[owners == owner] - self._starts[owner])
            for owner in np.unique(owners)
        ]
        return list(map(np.concatenate, zip(*pieces, strict=True)))
