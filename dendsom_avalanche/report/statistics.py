"""Intervals and tests over seeds."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from scipy.special import logit, stdtr, stdtrit

ALPHA = 0.05


def margin(values: Sequence[float]) -> float | None:
    """Half the width of Student's 95% interval of the mean."""
    if len(values) < 2:
        return None
    return float(stdtrit(len(values) - 1, 1 - ALPHA / 2) * _standard_error(values))


def accuracy_logit(percent: float, samples: int) -> float:
    """The logit, which stabilises the variance near 100%. Clipped by half a sample."""
    half = 0.5 / samples
    return float(logit(min(max(percent / 100, half), 1 - half)))


def paired_differences(first: Mapping[int, float], second: Mapping[int, float]) -> list[float]:
    """The differences on the seeds that both have. A seed gives both the same stream."""
    return [first[seed] - second[seed] for seed in sorted(first.keys() & second.keys())]


def paired_p_value(first: Mapping[int, float], second: Mapping[int, float]) -> float | None:
    """The p-value of a two-sided paired t-test, or None for fewer than two seeds."""
    differences = paired_differences(first, second)
    if len(differences) < 2:
        return None
    if not (error := _standard_error(differences)):
        return 0.0 if differences[0] else 1.0
    return float(2 * stdtr(len(differences) - 1, -abs(fmean(differences)) / error))


def holm(p_values: Sequence[float]) -> list[bool]:
    """Holm's method: which null hypotheses are rejected at a family-wise error of `ALPHA`."""
    rejected = [False] * len(p_values)
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[index] > ALPHA / (len(p_values) - rank):
            break
        rejected[index] = True
    return rejected


def _standard_error(values: Sequence[float]) -> float:
    count = len(values)
    return math.dist(values, [fmean(values)] * count) / math.sqrt(count * (count - 1))
