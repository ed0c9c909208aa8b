"""Validation of the estimators' parameters. Each function returns the value, or raises."""

import os
from functools import cache
from math import inf
from numbers import Integral, Real

from joblib import cpu_count
from sklearn.utils import check_random_state

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.learners.type_aliases import Seed

_available_cores = cache(cpu_count)


def number(
    name: str, value: object, *, above: float = -inf, low: float = -inf, high: float = 1e30
) -> float:
    """Require a real number in [low, high] that is greater than `above`."""
    if isinstance(value, Real) and above < float(value) and low <= float(value) <= high:
        return float(value)
    lower = f"above {above:g}" if above > -inf else f"of at least {low:g}"
    raise InputError(f"{name} must be a number {lower} and at most {high:g}, not {value!r}")


def integer(name: str, value: object, *, low: int = 1, high: int = 2**63 - 1) -> int:
    if isinstance(value, Integral) and low <= int(value) <= high:
        return int(value)
    bounds = f"from {low} to {high:,}" if high < 2**63 - 1 else f"of at least {low}"
    raise InputError(f"{name} must be an integer {bounds}, not {value!r}")


def boolean(name: str, value: object) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def seed(random_state: Seed) -> int:
    """Return an integer seed: `random_state` itself if it is one, or else a draw from it."""
    if isinstance(random_state, Integral):
        return integer("random_state", random_state, low=0)
    return int(check_random_state(random_state).randint(2**31))


def shape(name: str, value: object, lengths: tuple[int, ...]) -> tuple[int, ...]:
    """Require a shape whose number of axes is in `lengths`."""
    axes = tuple(value) if hasattr(value, "__iter__") else ()
    if len(axes) in lengths and all(isinstance(axis, Integral) and int(axis) > 0 for axis in axes):
        return tuple(map(int, axes))
    count = " or ".join(map(str, lengths))
    raise InputError(f"{name} must be {count} positive integers, not {value!r}")


def pair(name: str, value: object) -> tuple[int, int]:
    """Require (rows, columns), or one integer for both."""
    rows, columns = shape(name, (value, value) if isinstance(value, Integral) else value, (2,))
    return rows, columns


def thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as joblib does, but None is all cores that `OMP_NUM_THREADS` allows."""
    cores = _available_cores()
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, min(cores, int(limit))) if limit.isdecimal() else cores
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}")
    jobs = int(n_jobs)
    return min(jobs, cores) if jobs > 0 else max(1, cores + 1 + jobs)
