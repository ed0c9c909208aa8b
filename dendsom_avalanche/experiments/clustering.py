"""Train a clusterer on a stream, and judge it on each group of samples just after learning it."""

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
from dendsom_avalanche.experiments.randomness import own_generators
from dendsom_avalanche.kernels import training_together
from dendsom_avalanche.learners.quantizer import Quantizer
from dendsom_avalanche.metrics.clustering import Points, prototype_measures, topographic_error
from dendsom_avalanche.records import Result
from dendsom_avalanche.registry import Clusterer, Context, Parameters, Part, Stream

_WARM_UP_SAMPLES = 200
_VALUES_ON_CARD = 1 << 27  # With their positions, a gigabyte.
# For each method that has run here. Finding the pools takes longer than a run.
_thread_pools: dict[str, ThreadpoolController] = {}
# Runs share groups, and so their distances, for as long as the stream lives.
_points: WeakKeyDictionary[Part, Points] = WeakKeyDictionary()


def run_clustering(
    entrants: Sequence[tuple[Clusterer, Parameters]], stream: Stream, context: Context
) -> list[Result]:
    """Take several runs through one stream in step, so that on a GPU they share launches.

    They also share their time, in equal parts.
    """
    builds = [partial(clusterer.build, parameters, context) for clusterer, parameters in entrants]
    for (clusterer, _), build in zip(entrants, builds, strict=True):
        if clusterer.name not in _thread_pools:
            with own_generators():
                _warm_up(build, stream, context.device)
            _thread_pools[clusterer.name] = ThreadpoolController()
    follow = _follow_drift if context.scenario == "drift" else _follow
    # One thread, since sums round by their number.
    with own_generators(context.seed), _thread_pools[clusterer.name].limit(limits=1):
        cohort = _Cohort([build() for build in builds], context.device)
        start = time.perf_counter()
        found = follow(cohort, stream)
        test_seconds = time.perf_counter() - start - cohort.seconds
    costs: dict[str, float | None] = {
        "train_seconds": cohort.seconds / len(found),
        "test_seconds": test_seconds / len(found),
    }
    return [
        Result(scores={k: None if math.isnan(v) else v for k, v in scores.items()}, costs=costs)
        for scores in found
    ]


def _warm_up(build: Callable[[], Any], stream: Stream, device: str) -> None:
    """Load a method's libraries and kernels before the clock starts."""
    few = stream.test[0][:_WARM_UP_SAMPLES]
    with suppress(ValueError):  # Perhaps too few samples; any other cause will come again.
        _follow(_Cohort([build()], device), Stream([few], [few]))


class _Cohort:
    def __init__(self, estimators: list[Any], device: str) -> None:
        self.estimators, self.device, self.seconds = estimators, device, 0.0

    def learn(self, lesson: Part, group: Part) -> None:
        """A method that cannot follow a stream is fitted anew to the group's samples."""
        start = time.perf_counter()
        streaming = [each for each in self.estimators if hasattr(each, "partial_fit")]
        for piece in self._pieces(lesson.x):
            with training_together(self.device):
                for estimator in streaming:
                    estimator.partial_fit(piece)
        for estimator in self.estimators:
            if not hasattr(estimator, "partial_fit"):
                estimator.fit(group.x)
        self.seconds += time.perf_counter() - start

    def _pieces(self, x: Any) -> list[Any]:
        """Until their launch, all runs have their own copy of a piece on the card."""
        # Only our networks wait for a launch, and learn alike however a stream is divided.
        if self.device != "cuda" or not all(isinstance(e, Quantizer) for e in self.estimators):
            return [x]
        values_per_row = len(self.estimators) * (x.size // x.shape[0] + 1)
        rows = _VALUES_ON_CARD // values_per_row + 1
        return [x[start : start + rows] for start in range(0, x.shape[0], rows)]

    def judge(self, group: Part) -> list[dict[str, float]]:
        return [_judge(estimator, group) for estimator in self.estimators]

    def errors(self, group: Part) -> list[float]:
        return [_assign(estimator, group.x)[1]["mse"] for estimator in self.estimators]


def _follow(cohort: _Cohort, stream: Stream) -> list[dict[str, float]]:
    """Each measure's mean over the groups."""
    by_group = []
    for lesson, group in zip(stream.train, stream.test, strict=True):
        cohort.learn(lesson, group)
        by_group.append(cohort.judge(group))
    return [
        {name: fmean(measures[name] for measures in found) for name in found[0]}
        for found in zip(*by_group, strict=True)
    ]


def _follow_drift(cohort: _Cohort, stream: Stream) -> list[dict[str, float]]:
    """The measures of all classes at the end, and mean squared errors along the way."""
    early, current = [], []
    for lesson, group in zip(stream.train, stream.test, strict=True):
        cohort.learn(lesson[:RECOVERY_SAMPLES], group)
        early.append(cohort.errors(group))
        if len(lesson) > RECOVERY_SAMPLES:
            cohort.learn(lesson[RECOVERY_SAMPLES:], group)
        current.append(cohort.errors(group))
    # The first class is no change, and the last is not earlier than any.
    along = {
        "mse_early": early[1:],
        "mse_current": current[1:],
        "mse_earlier": [cohort.errors(group) for group in stream.test[:-1]],
    }
    return [
        final
        | {name: fmean([e[run] for e in errors] or [math.nan]) for name, errors in along.items()}
        for run, final in enumerate(cohort.judge(stream.all_tests))
    ]


def _judge(estimator: Any, group: Part) -> dict[str, float]:
    clusters, from_prototypes = _assign(estimator, group.x)
    if group not in _points:
        _points[group] = Points(group.x)
    return _points[group].measures(clusters, group.y) | from_prototypes


def _assign(estimator: Any, x: Any) -> tuple[np.ndarray, dict[str, float]]:
    """Each sample's cluster, and the measures that need the method's own prototypes."""
    if hasattr(estimator, "match"):
        winners, runners_up, distances = estimator.match(x)
        if not np.isfinite(distances).all():
            raise FloatingPointError("the model diverged: its distances are NaN or infinite")
        measures = prototype_measures(distances)
        if hasattr(estimator, "are_neighbours"):
            measures["topographic_error"] = topographic_error(
                estimator.are_neighbours, winners, runners_up
            )
        return winners, measures
    if hasattr(estimator, "cluster_centers_"):
        distances = euclidean_distances(x, estimator.cluster_centers_).astype(float)
        return distances.argmin(axis=1), prototype_measures(distances.min(axis=1))
    return estimator.predict(x) if hasattr(estimator, "predict") else estimator.labels_, {}
