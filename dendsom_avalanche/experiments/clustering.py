"""Train a clusterer on a stream, and judge it on each group of samples just after learning it."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from statistics import fmean
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.metrics import euclidean_distances
from threadpoolctl import ThreadpoolController

from dendsom_avalanche.metrics.clustering import Points, prototype_measures, topographic_error
from dendsom_avalanche.records import Result
from dendsom_avalanche.registry import Clusterer, Context, Parameters, Part, Stream

RECOVERY_SAMPLES = 100
"""Under drift, a new class is first judged after this many of its samples."""

_WARM_UP_SAMPLES = 200
# For each method that has run here. Finding the pools takes longer than a run.
_thread_pools: dict[str, ThreadpoolController] = {}
# Runs share groups, and so their distances, for as long as the stream lives.
_points: WeakKeyDictionary[Part, Points] = WeakKeyDictionary()


def run_clustering(
    clusterer: Clusterer, parameters: Parameters, stream: Stream, context: Context
) -> Result:
    follow = _follow_drift if context.scenario == "drift" else _follow
    build = partial(clusterer.build, parameters, context)
    if clusterer.name not in _thread_pools:
        _warm_up(build, stream)
        _thread_pools[clusterer.name] = ThreadpoolController()
    model = _Timed(build())
    with _thread_pools[clusterer.name].limit(limits=1):  # Sums round by the number of threads.
        start = time.perf_counter()
        scores = follow(model, stream)
        test_seconds = time.perf_counter() - start - model.seconds
    return Result(
        scores={name: None if math.isnan(value) else value for name, value in scores.items()},
        costs={"train_seconds": model.seconds, "test_seconds": test_seconds},
    )


def _warm_up(build: Callable[[], Any], stream: Stream) -> None:
    """Load a method's libraries and kernels before the clock starts."""
    few = stream.test[0][:_WARM_UP_SAMPLES]
    with suppress(ValueError):  # Perhaps too few samples; any other cause will come again.
        _follow(_Timed(build()), Stream([few], [few]))


class _Timed:
    def __init__(self, estimator: Any) -> None:
        self.estimator, self.seconds = estimator, 0.0

    def learn(self, lesson: Part, group: Part) -> None:
        """A method that cannot follow a stream is fitted anew to the group's samples."""
        start = time.perf_counter()
        if hasattr(self.estimator, "partial_fit"):
            self.estimator.partial_fit(lesson.x)
        else:
            self.estimator.fit(group.x)
        self.seconds += time.perf_counter() - start


def _follow(model: _Timed, stream: Stream) -> dict[str, float]:
    """Each measure's mean over the groups."""
    found = []
    for lesson, group in zip(stream.train, stream.test, strict=True):
        model.learn(lesson, group)
        found.append(_judge(model.estimator, group))
    return {name: fmean(measures[name] for measures in found) for name in found[0]}


def _follow_drift(model: _Timed, stream: Stream) -> dict[str, float]:
    """The measures of all classes at the end, and mean squared errors along the way."""

    def error(group: Part) -> float:
        return _assign(model.estimator, group.x)[1]["mse"]

    early, current = [], []
    for lesson, group in zip(stream.train, stream.test, strict=True):
        model.learn(lesson[:RECOVERY_SAMPLES], group)
        early.append(error(group))
        if len(lesson) > RECOVERY_SAMPLES:
            model.learn(lesson[RECOVERY_SAMPLES:], group)
        current.append(error(group))
    return _judge(model.estimator, stream.all_tests) | {
        # The first class is no change, and the last is not earlier than any.
        "mse_early": fmean(early[1:] or [math.nan]),
        "mse_current": fmean(current[1:] or [math.nan]),
        "mse_earlier": fmean(list(map(error, stream.test[:-1])) or [math.nan]),
    }


def _judge(estimator: Any, group: Part) -> dict[str, float]:
    clusters, from_prototypes = _assign(estimator, group.x)
    if group not in _points:
        _points[group] = Points(group.x)
    return _points[group].measures(clusters, group.y) | from_prototypes


def _assign(estimator: Any, x: Any) -> tuple[np.ndarray, dict[str, float]]:
    """Each sample's cluster, and the measures that need the method's own prototypes."""
    if hasattr(estimator, "match"):
        winners, runners_up, distances = estimator.match(x)
        measures = prototype_measures(distances)
        if hasattr(estimator, "are_neighbours"):
            measures["topographic_error"] = topographic_error(
                estimator.are_neighbours, winners, runners_up
            )
        return winners, measures
    if hasattr(estimator, "cluster_centers_"):
        distances = euclidean_distances(x, estimator.cluster_centers_).astype(float)
        return distances.argmin(axis=1), prototype_measures(distances.min(axis=1))
    return estimator.labels_, {}
