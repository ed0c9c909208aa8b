"""Checks of the estimators' parameters."""

import math
import os
from functools import cache
from numbers import Integral, Real
from typing import Any

from joblib import cpu_count
from sklearn.utils import check_random_state

from dendsom_avalanche.errors import InputError

_available_cores = cache(cpu_count)


def number(
    name: str, value: Any, *, above: float = -math.inf, least: float = -math.inf, most: float = 1e30
) -> float:
    """A real number within its bounds."""
    if isinstance(value, Real) and above < float(value) and least <= float(value) <= most:
        return float(value)
    lower = f"above {above:g}" if above > -math.inf else f"of at least {least:g}"
    raise InputError(f"{name} must be a number {lower} and at most {most:g}, not {value!r}")


def whole(name: str, value: Any, *, least: int = 1, most: int = 2**63 - 1) -> int:
    if isinstance(value, Integral) and least <= int(value) <= most:
        return int(value)
    bounds = f"from {least} to {most:,}" if most < 2**63 - 1 else f"of at least {least}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}")


def flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def seed(random_state: Any) -> int:
    """A number that gives the same draws each time."""
    if isinstance(random_state, Integral):
        return whole("random_state", random_state, least=0)
    return int(check_random_state(random_state).randint(2**31))


def sizes(name: str, value: Any, lengths: tuple[int, ...]) -> tuple[int, ...]:
    """A shape with one of the given numbers of axes."""
    axes = tuple(value) if hasattr(value, "__iter__") else ()
    if len(axes) in lengths and all(isinstance(axis, Integral) and int(axis) > 0 for axis in axes):
        return tuple(map(int, axes))
    count = " or ".join(map(str, lengths))
    raise InputError(f"{name} must be {count} positive whole numbers, not {value!r}")


def pair(name: str, value: Any) -> tuple[int, int]:
    """Rows and columns, where a single number stands for both."""
    rows, columns = sizes(name, (value, value) if isinstance(value, Integral) else value, (2,))
    return rows, columns


def thread_count(n_jobs: Any) -> int:
    """None is every core that `OMP_NUM_THREADS` allows; negative values count as in joblib."""
    cores = _available_cores()
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, min(cores, int(limit))) if limit.isdecimal() else cores
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    jobs = int(n_jobs)
    return min(jobs, cores) if jobs > 0 else max(1, cores + 1 + jobs)
