"""The warm-up: statistics of a stream's first samples, from which a learner is initialised."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from dendsom_avalanche.kernels.devices import to_host
from dendsom_avalanche.learners.samples import as_float, subtract_origin, take
from dendsom_avalanche.learners.type_aliases import Matrix

MAX_EXTENSION = 10_000
"""The maximum number of samples by which repeated samples extend a warm-up."""

_FAR_FROM_ZERO = 10  # In standard deviations.


def select_rows(is_new: np.ndarray, size: int) -> tuple[np.ndarray, int | None]:
    """Return the rows of a warm-up of `size`, and its length in the stream, or None if unfinished.

    They are the first `size` rows. If half of those repeat the previous row, as the frames of an
    idle camera do, only the rows that differ from the previous one are selected.
    """
    if len(is_new) < size:
        return np.arange(len(is_new)), None
    if 2 * is_new[:size].sum() > size:
        return np.arange(size), size
    max_length = size + MAX_EXTENSION
    rows = np.flatnonzero(is_new[:max_length])[:size]
    if len(rows) == size:
        return rows, int(rows[-1]) + 1
    return rows, max_length if len(is_new) >= max_length else None


class WarmUp(NamedTuple):
    """The samples of a warm-up so far, as float64 CSR matrices."""

    rows: Matrix
    """The samples from which statistics are computed."""
    buffer: Matrix | None
    """All samples so far, to replay when the statistics change. None once the warm-up has ended."""

    @classmethod
    def collect(
        cls, buffer: Matrix | None, samples: Matrix, order: np.ndarray | None, size: int
    ) -> Self:
        """Extend the buffer with as many of the samples as a warm-up of `size` needs."""
        n_buffered = 0 if buffer is None else buffer.shape[0]
        for limit in size, size + MAX_EXTENSION:
            rows = to_csr(to_host(take(samples, slice(max(limit - n_buffered, 1)), order)))
            rows = rows if buffer is None else sparse.vstack([buffer, rows], format="csr")
            is_new = np.r_[True, np.diff((rows[1:] != rows[:-1]).indptr) > 0]
            selected, length = select_rows(is_new, size)
            if length or rows.shape[0] < limit:
                break
        return cls(rows[selected], None if length else rows)


def to_csr(samples: Matrix) -> Matrix:
    """Copy samples to float64 CSR, which represents dense and sparse input alike."""
    flat = samples if sparse.issparse(samples) else samples.reshape(len(samples), -1)
    rows = sparse.csr_array(as_float(flat, np.float64), copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def choose_origin(rows: Matrix) -> np.ndarray | None:
    """Return the mean of each feature that is far from 0, such as a year, or None if none is.

    Float32 distances between such values lose their precision unless they are centred. Other
    features get an origin of 0, so that sparse input stays sparse.
    """
    count, width = rows.shape
    never_zero = np.flatnonzero(np.bincount(rows.indices, minlength=width) == count)
    if not len(never_zero):
        return None
    values, origin = rows[:, never_zero].toarray(), np.zeros(width)
    means = values.mean(axis=0)
    origin[never_zero] = np.where(abs(means) > _FAR_FROM_ZERO * values.std(axis=0), means, 0)
    return origin if origin.any() else None


def choose_origin_if_far(rows: Matrix) -> np.ndarray | None:
    """As `choose_origin`, but only if the origin is long compared with the samples' deviation."""
    if (origin := choose_origin(rows)) is None:
        return None
    deviation = rms_deviation(subtract_origin(rows, origin))
    return origin if 0 < _FAR_FROM_ZERO * deviation < np.linalg.norm(origin) else None


def rms_deviation(rows: Matrix) -> float:
    """Return the root mean square distance of the samples from their mean."""
    count = rows.shape[0]
    mean = np.bincount(rows.indices, rows.data) / count
    variance = rows.data @ rows.data / count - mean @ mean
    return float(np.sqrt(variance)) if variance > 0 else 0.0


def resampled_means(rows: Matrix, units: int, rng: np.random.Generator) -> np.ndarray:
    """Return a bootstrap mean for each unit, of max(n_features + 1, n_samples / units) draws."""
    count, width = rows.shape
    draws = max(width + 1, -(-count // units))
    return rng.multinomial(draws, np.full(count, 1 / count), size=units) / draws @ rows
