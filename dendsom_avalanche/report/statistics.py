"""Intervals and tests over seeds."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from scipy.special import logit, stdtr, stdtrit

LEVEL = 0.05


def margin(values: Sequence[float]) -> float | None:
    """Half the width of Student's 95% interval of the mean."""
    if len(values) < 2:
        return None
    return float(stdtrit(len(values) - 1, 1 - LEVEL / 2) * _standard_error(values))


def accuracy_logit(percent: float, samples: int) -> float:
    """On this scale, seeds vary as much near 100% as elsewhere. Half a sample keeps it finite."""
    half = 0.5 / samples
    return float(logit(min(max(percent / 100, half), 1 - half)))


def paired_gaps(one: Mapping[int, float], other: Mapping[int, float]) -> list[float]:
    """On the seeds that both have. A seed gives both the same stream."""
    return [one[seed] - other[seed] for seed in sorted(one.keys() & other.keys())]


def paired_p_value(one: Mapping[int, float], other: Mapping[int, float]) -> float | None:
    """Student's two-sided test."""
    gaps = paired_gaps(one, other)
    if len(gaps) < 2:
        return None
    if not (error := _standard_error(gaps)):
        return 0.0 if gaps[0] else 1.0
    return float(2 * stdtr(len(gaps) - 1, -abs(fmean(gaps)) / error))


def holm(p_values: Sequence[float]) -> list[bool]:
    """Which differences stand, with a chance of at most `LEVEL` that any is false."""
    stands = [False] * len(p_values)
    for done, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > LEVEL / (len(p_values) - done):
            break
        stands[index] = True
    return stands


def _standard_error(values: Sequence[float]) -> float:
    count = len(values)
    return math.dist(values, [fmean(values)] * count) / math.sqrt(count * (count - 1))
