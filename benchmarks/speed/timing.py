"""Timing, and the peers that several benchmarks share."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from minisom import MiniSom

Trial: TypeAlias = Callable[[], Callable[[], Any]]
"""Sets up, untimed, and returns the work to time."""


def ready(work: Callable[[], Any]) -> Trial:
    """A trial that needs no setting up."""
    return lambda: work


def best_seconds(trials: Mapping[str, Trial], rounds: int) -> dict[str, float]:
    """The best time of each trial. They take turns, so that a slow spell hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds + 1):
        for name, prepare in trials.items():
            work = prepare()
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: min(seconds[1:]) for name, seconds in times.items()}  # The first warms up.


def minisom_pass(map_shape: tuple[int, int], samples: np.ndarray, metric: str) -> Trial:
    def prepare() -> Callable[[], Any]:
        np.ones(28_000_000 // 8)  # Until a large array has been freed, it is up to 10x slower.
        som = MiniSom(*map_shape, samples.shape[1], activation_distance=metric, random_seed=0)
        return lambda: som.train(samples, len(samples))

    return prepare


def print_table(title: str, columns: Mapping[str, Mapping[str, str]]) -> None:
    names = next(iter(columns.values()))
    rows = [[name, *(column[name] for column in columns.values())] for name in names]
    for cells in ([title, *columns], ["---"] + ["---:"] * len(columns), *rows):
        print(f"| {' | '.join(cells)} |")
    print()
