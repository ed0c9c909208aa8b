"""What a learner takes from the first samples of its stream."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dendsom_avalanche.kernels.devices import to_host
from dendsom_avalanche.learners.samples import scaled, shifted, take

LONGEST_WAIT = 10_000
"""The most samples by which repeats prolong a warm-up."""

_FAR_FROM_ZERO = 10


def choose_rows(is_new: np.ndarray, size: int) -> tuple[np.ndarray, int | None]:
    """The rows that make a warm-up of `size`, and its length in the stream if it is complete.

    They are the first rows, unless half of those repeat the one before, as the frames of an idle
    camera do. Then only rows that are new count.
    """
    if len(is_new) < size:
        return np.arange(len(is_new)), None
    if 2 * is_new[:size].sum() > size:
        return np.arange(size), size
    longest = size + LONGEST_WAIT
    rows = np.flatnonzero(is_new[:longest])[:size]
    if len(rows) == size:
        return rows, int(rows[-1]) + 1
    return rows, longest if len(is_new) >= longest else None


class WarmUp(NamedTuple):
    """A warm-up so far. Samples are in the form that `as_rows` gives."""

    rows: Any
    """Those to take statistics from."""
    held: Any
    """All so far, to be learnt again as the statistics change. None once it is complete."""

    @classmethod
    def after(cls, held: Any, samples: Any, order: np.ndarray | None, size: int) -> WarmUp:
        before = 0 if held is None else held.shape[0]
        for wanted in size, size + LONGEST_WAIT:
            rows = as_rows(to_host(take(samples, slice(max(wanted - before, 1)), order)))
            rows = rows if held is None else sparse.vstack([held, rows], format="csr")
            is_new = np.r_[True, np.diff((rows[1:] != rows[:-1]).indptr) > 0]
            chosen, length = choose_rows(is_new, size)
            if length or rows.shape[0] < wanted:
                break
        return cls(rows[chosen], None if length else rows)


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


def origin_if_needed(rows: Any) -> np.ndarray | None:
    """As `choose_origin`, but only if the samples as a whole lie far from 0."""
    if (origin := choose_origin(rows)) is None:
        return None
    is_far = 0 < _FAR_FROM_ZERO * spread(shifted(rows, origin)) < np.linalg.norm(origin)
    return origin if is_far else None


def spread(rows: Any) -> float:
    """The root mean square distance of the samples from their mean."""
    count = rows.shape[0]
    mean = np.bincount(rows.indices, rows.data) / count
    variance = rows.data @ rows.data / count - mean @ mean
    return float(np.sqrt(variance)) if variance > 0 else 0.0


def resampled_means(rows: Any, units: int, random: np.random.Generator) -> np.ndarray:
    """For each unit, the mean of features + 1 samples drawn with replacement, or of its share."""
    count, width = rows.shape
    draws = max(width + 1, -(-count // units))
    return random.multinomial(draws, np.full(count, 1 / count), size=units) / draws @ rows
