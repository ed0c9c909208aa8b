"""Nearest class mean: a whole method in one file, on the public API alone."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from dendsom_avalanche.registry import Context, Method, Parameters, hookimpl


class NearestMean:
    def __init__(self, metric: str) -> None:
        self.metric = metric
        self.sums: dict[int, np.ndarray] = {}
        self.counts: dict[int, int] = {}

    @property
    def classes_(self) -> list[int]:
        return list(self.sums)

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        for label in np.unique(y).tolist():
            members = X[y == label]
            self.sums[label] = self.sums.get(label, 0) + members.sum(axis=0, dtype=float)
            self.counts[label] = self.counts.get(label, 0) + len(members)

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        from sklearn.metrics import pairwise_distances

        means = [self.sums[label] / self.counts[label] for label in self.classes_]
        return -pairwise_distances(X, means, metric=self.metric)


class Settings(Parameters):
    metric: Literal["euclidean", "cosine"] = "euclidean"


def build(settings: Settings, context: Context) -> Any:
    from dendsom_avalanche.strategies import LearnerStrategy

    return LearnerStrategy(NearestMean(settings.metric), evaluator=None)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield Method(
        name="nearest-mean",
        summary="The class whose mean is nearest",
        build=build,
        parameters=Settings,
        grid={"metric": ["euclidean", "cosine"]},
        needs_boundaries=False,
    )
