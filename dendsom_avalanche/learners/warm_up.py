"""What a dynamic network takes from the first samples of its stream."""

from typing import Any

import numpy as np
from scipy import sparse

from dendsom_avalanche.learners.samples import scaled

_FAR_FROM_ZERO = 10


def as_rows(samples: Any) -> Any:
    """A copy of some samples as float64 CSR, which holds every kind of input without loss."""
    flat = samples if sparse.issparse(samples) else samples.reshape(len(samples), -1)
    rows = sparse.csr_array(scaled(flat, np.float64), copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def choose_origin(rows: Any) -> np.ndarray | None:
    """The mean of each feature that lies far from 0, such as a year; None if there is none.

    In float32, distances between such values would drown. Other features keep their zeros.
    """
    count, width = rows.shape
    never_zero = np.flatnonzero(np.bincount(rows.indices, minlength=width) == count)
    if not len(never_zero):
        return None
    values, origin = rows[:, never_zero].toarray(), np.zeros(width)
    means = values.mean(axis=0)
    origin[never_zero] = np.where(abs(means) > _FAR_FROM_ZERO * values.std(axis=0), means, 0)
    return origin if origin.any() else None


def typical_error(rows: Any) -> float:
    """The root mean square distance of the samples from their mean, or 1 if they are all alike."""
    count = rows.shape[0]
    mean = np.bincount(rows.indices, rows.data) / count
    variance = rows.data @ rows.data / count - mean @ mean
    return float(np.sqrt(variance)) if variance > 0 else 1.0


def resampled_means(rows: Any, units: int, random: np.random.Generator) -> np.ndarray:
    """For each unit, the mean of features + 1 samples drawn with replacement, or of its share."""
    count, width = rows.shape
    draws = max(width + 1, -(-count // units))
    return random.multinomial(draws, np.full(count, 1 / count), size=units) / draws @ rows
