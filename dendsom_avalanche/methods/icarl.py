"""Incremental classifier and representation learning, iCaRL (Rebuffi et al., 2017)."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from avalanche.core import SupervisedPlugin
from avalanche.training.losses import ICaRLLossPlugin
from pydantic import PositiveFloat
from torch.nn.functional import normalize

from dendsom_avalanche.registry import Method, hookimpl
from dendsom_avalanche.strategies import (
    Buffer,
    GradientStrategy,
    MemoryParameters,
    Samples,
    gradient_method,
)


class ICaRLParameters(MemoryParameters):
    temperature: PositiveFloat = 2


class SoftenedLoss(ICaRLLossPlugin):
    """Avalanche's loss, with the earlier network's outputs divided by a `temperature`.

    The paper has none. With 2, as van de Ven and Tolias have it, later classes are learnt better.
    """

    old_logits: torch.Tensor | None

    def __init__(self, temperature: float) -> None:
        super().__init__()
        self._temperature = temperature

    def before_forward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        super().before_forward(strategy, **kwargs)
        if self.old_logits is not None:
            self.old_logits /= self._temperature

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        """Avalanche's needs `targets`, and leaves the teacher in training mode."""
        self.old_model = deepcopy(strategy.model).eval()
        self.old_classes = strategy.model.mask.labels


class Exemplars(SupervisedPlugin):
    """iCaRL's memory and its nearest-mean predictions.

    Avalanche's own needs `nc_benchmark`, averages each image with its mirror image, digits too,
    stops herding after 1,000 tries, and gives classes yet to come a mean of 0 that can win.
    """

    def __init__(self, memory: int) -> None:
        super().__init__()
        self._memory = memory
        self.by_class: dict[int, Buffer] = {}
        self._means: torch.Tensor | None = None

    def before_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        if self.by_class:
            new = strategy.training_samples()
            strategy.train_on(_Concatenation([new, *self.by_class.values()]))

    def after_training_exp(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        new = Buffer(strategy.training_samples().read(slice(None)))
        features, labels = normalize(strategy.features(new)), new.read(slice(None))[1]
        classes = np.unique(labels).tolist()
        per_class = self._memory // len({*self.by_class, *classes})
        for label, exemplars in self.by_class.items():
            self.by_class[label] = Buffer(exemplars.read(np.arange(min(per_class, len(exemplars)))))
        for label in classes:
            rows = np.flatnonzero(labels == label)
            self.by_class[label] = Buffer(new.read(rows[herd(features[rows], per_class)]))

        strategy.stored_samples = sum(map(len, self.by_class.values()))
        self._means = torch.zeros_like(strategy.model.head.weight)
        for label, exemplars in self.by_class.items():
            self._means[label] = normalize(
                normalize(strategy.features(exemplars)).mean(dim=0), dim=0
            )

    def after_eval_forward(self, strategy: GradientStrategy, **kwargs: Any) -> None:
        if self._means is not None:
            cosines = normalize(strategy.model.backbone(strategy.mb_x)) @ self._means.T
            strategy.mb_output = strategy.model.mask(cosines, strategy.mb_task_id)


def herd(features: torch.Tensor, count: int) -> list[int]:
    """Choose rows of unit length in turn, keeping their mean nearest to the mean of all."""
    chosen: list[int] = []
    mean = features.mean(dim=0)
    residual, penalty = mean.clone(), torch.zeros_like(features[:, 0])
    for _ in range(min(count, len(features))):
        chosen.append(int((features @ residual + penalty).argmax()))
        penalty[chosen[-1]] = -torch.inf
        residual += mean - features[chosen[-1]]
    return chosen


class _Concatenation:
    def __init__(self, parts: list[Samples]) -> None:
        self._parts = parts
        self._starts = np.cumsum([0, *map(len, parts)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def read(self, rows: Any) -> list[np.ndarray]:
        owners = np.searchsorted(self._starts, rows, side="right") - 1
        pieces = [
            self._parts[owner].read(rows[owners == owner] - self._starts[owner])
            for owner in np.unique(owners)
        ]
        return list(map(np.concatenate, zip(*pieces, strict=True)))


class ICaRL(GradientStrategy):
    hparams: ICaRLParameters

    def make_plugins(self) -> list[SupervisedPlugin]:
        return [Exemplars(self.hparams.memory)]

    def make_criterion(self) -> SoftenedLoss:
        return SoftenedLoss(self.hparams.temperature)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield gradient_method(
        name="icarl",
        summary="Distillation, chosen exemplars and their nearest mean",
        strategy=ICaRL,
        parameters=ICaRLParameters,
        grid={"temperature": [1, 2, 4]},
        scenarios=("class",),
        rereads=True,
        predicts_anytime=False,
        citation="Rebuffi et al., 2017",
        on_request=True,
    )
