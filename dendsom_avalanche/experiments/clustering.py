"""Trains clusterers on a stream, and scores them on each part just after training on it."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.metrics import euclidean_distances
from threadpoolctl import ThreadpoolController

from dendsom_avalanche.data.regimes import RECOVERY_SAMPLES
from dendsom_avalanche.experiments.randomness import fork_global_rngs
from dendsom_avalanche.kernels import training_together
from dendsom_avalanche.learners.batch_som import BatchSOM
from dendsom_avalanche.learners.quantizer import Quantizer
from dendsom_avalanche.metrics.clustering import Points, prototype_measures, topographic_error
from dendsom_avalanche.records import Result
from dendsom_avalanche.registry import Clusterer, Context, Parameters, Part, Stream

_WARM_UP_SAMPLES = 200
_MAX_GPU_VALUES = 1 << 27  # 1 GB of GPU memory, with their sparse indices.
# Cached for each method, because finding the loaded thread pools takes longer than a run.
_thread_pools: dict[str, ThreadpoolController] = {}
# The pairwise distances of each test part, which all runs on its stream reuse.
_points: WeakKeyDictionary[Part, Points] = WeakKeyDictionary()


def run_clustering(
    clusterers: Sequence[tuple[Clusterer, Parameters]],
    stream: Stream,
    context: Context,
    *unused: Any,
) -> list[Result]:
    """Train several clusterers on one stream in lockstep, so that on a GPU they share launches.

    Each is charged an equal share of the time. The further arguments of `run_each` are ignored:
    clustering has no accuracy matrix, and saves no models.
    """
    builds = [partial(clusterer.build, parameters, context) for clusterer, parameters in clusterers]
    for (clusterer, _), build in zip(clusterers, builds, strict=True):
        if clusterer.name not in _thread_pools:
            with fork_global_rngs():
                _warm_up(build, stream, context.device)
            _thread_pools[clusterer.name] = ThreadpoolController()
    fit_and_score = _fit_and_score_drift if context.scenario == "drift" else _fit_and_score
    # One thread, because the rounding of sums depends on the number of threads.
    thread_pools = _thread_pools[clusterers[-1][0].name]
    with fork_global_rngs(context.seed), thread_pools.limit(limits=1):
        models = _Estimators([build() for build in builds], context.device)
        start = time.perf_counter()
        all_scores = fit_and_score(models, stream)
        test_seconds = time.perf_counter() - start - models.train_seconds
    costs: dict[str, float | None] = {
        "train_seconds": models.train_seconds / len(builds),
        "test_seconds": test_seconds / len(builds),
    }
    return [
        Result(scores={k: None if math.isnan(v) else v for k, v in scores.items()}, costs=costs)
        for scores in all_scores
    ]


def _warm_up(build: Callable[[], Any], stream: Stream, device: str) -> None:
    """Load a method's libraries and kernels before timing starts."""
    few = stream.test[0][:_WARM_UP_SAMPLES]
    with suppress(ValueError):  # There may be too few samples. The real run raises other errors.
        _fit_and_score(_Estimators([build()], device), Stream([few], [few]))


class _Estimators:
    """Estimators that are trained in lockstep on the same samples."""

    def __init__(self, estimators: list[Any], device: str) -> None:
        self.estimators, self.device, self.train_seconds = estimators, device, 0.0

    def fit(self, train: Part, test: Part) -> None:
        """An estimator without `partial_fit` is refitted on `test`, which has each sample once."""
        start = time.perf_counter()
        streaming = [each for each in self.estimators if hasattr(each, "partial_fit")]
        for chunk in self._chunks(train.x):
            with training_together(self.device):
                for estimator in streaming:
                    estimator.partial_fit(chunk)
        for estimator in self.estimators:
            if not hasattr(estimator, "partial_fit"):
                estimator.fit(test.x)
        self.train_seconds += time.perf_counter() - start

    def _chunks(self, x: Any) -> list[Any]:
        """Limit GPU memory: each estimator keeps a copy of its input until the shared launch."""
        # Only a `Quantizer` defers its launch, and its result does not depend on the chunks.
        if self.device != "cuda" or not all(isinstance(e, Quantizer) for e in self.estimators):
            return [x]
        values_per_row = len(self.estimators) * (x.size // x.shape[0] + 1)
        rows = _MAX_GPU_VALUES // values_per_row + 1
        return [x[start : start + rows] for start in range(0, x.shape[0], rows)]

    def score(self, test: Part) -> list[dict[str, float]]:
        if test not in _points:
            _points[test] = Points(test.x)
        assignments = (_assign(estimator, test.x) for estimator in self.estimators)
        return [_points[test].measures(labels, test.y) | scores for labels, scores in assignments]

    def mse(self, test: Part) -> list[float]:
        return [_assign(estimator, test.x)[1]["mse"] for estimator in self.estimators]


def _fit_and_score(models: _Estimators, stream: Stream) -> list[dict[str, float]]:
    """Return each estimator's scores, averaged over the parts of the stream."""
    by_part = []
    for train, test in zip(stream.train, stream.test, strict=True):
        models.fit(train, test)
        by_part.append(models.score(test))
    return [
        {name: fmean(scores[name] for scores in history) for name in history[0]}
        for history in zip(*by_part, strict=True)
    ]


def _fit_and_score_drift(models: _Estimators, stream: Stream) -> list[dict[str, float]]:
    """Return each estimator's final scores on all classes, and its errors along the stream."""
    early, current = [], []
    for train, test in zip(stream.train, stream.test, strict=True):
        models.fit(train[:RECOVERY_SAMPLES], test)
        early.append(models.mse(test))
        if len(train) > RECOVERY_SAMPLES:
            models.fit(train[RECOVERY_SAMPLES:], test)
        current.append(models.mse(test))
    # Recovery is measured after a change of class, so not on the first class. Retention is
    # measured on the classes before the last.
    curves = {
        "mse_early": early[1:],
        "mse_current": current[1:],
        "mse_earlier": [models.mse(test) for test in stream.test[:-1]],
    }
    return [
        final
        | {name: fmean([e[run] for e in curve] or [math.nan]) for name, curve in curves.items()}
        for run, final in enumerate(models.score(stream.all_tests))
    ]


def _assign(estimator: Any, x: Any) -> tuple[np.ndarray, dict[str, float]]:
    """Return each sample's cluster, and the measures that need the method's own prototypes."""
    if hasattr(estimator, "match"):
        nearest, second_nearest, distances = estimator.match(x)
        if not np.isfinite(distances).all():
            raise FloatingPointError("the model diverged: its distances are NaN or infinite")
        measures = prototype_measures(distances)
        if hasattr(estimator, "are_neighbours"):
            measures["topographic_error"] = topographic_error(
                estimator.are_neighbours, nearest, second_nearest
            )
        return nearest, measures
    if isinstance(estimator, BatchSOM):
        distances = estimator.transform(x).astype(float)
        measures = prototype_measures(distances.min(axis=1))
        if distances.shape[1] > 1:
            measures["topographic_error"] = estimator.topographic_error(x)
        return distances.argmin(axis=1), measures
    if hasattr(estimator, "cluster_centers_"):
        distances = euclidean_distances(x, estimator.cluster_centers_).astype(float)
        return distances.argmin(axis=1), prototype_measures(distances.min(axis=1))
    return estimator.predict(x) if hasattr(estimator, "predict") else estimator.labels_, {}
