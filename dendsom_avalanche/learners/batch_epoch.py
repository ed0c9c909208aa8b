"""One epoch of a batch SOM: assign the samples to units, and move the units to weighted means."""

from collections.abc import Iterable
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dendsom_avalanche.kernels.devices import Array, is_on_gpu, namespace, to_host
from dendsom_avalanche.learners.type_aliases import Matrix

_NEGLIGIBLE = 1e-30  # Smaller numbers would become denormal in float32, and slow.


class Neighbourhood:
    """A Gaussian on the grid. It is a product of one along each axis, and is applied as such."""

    def __init__(self, map_shape: tuple[int, int], radius: float, normalised: bool) -> None:
        self._shape, self._axes = map_shape, []
        for side in map_shape:
            offsets = np.subtract.outer(np.arange(side), np.arange(side))
            weights = np.exp(-(offsets**2) / (2 * radius**2)) if radius else np.eye(side)
            weights[weights < _NEGLIGIBLE] = 0
            self._axes.append(
                weights / weights.sum(axis=1, keepdims=True) if normalised else weights
            )

    def gather(self, values: np.ndarray) -> np.ndarray:
        """Return H @ values, where H[i, j] is the weight of unit j when unit i wins."""
        return self._apply(self._axes[0], self._axes[1], values)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Return H.T @ values."""
        return self._apply(self._axes[0].T, self._axes[1].T, values)

    def _apply(
        self, vertical: np.ndarray, horizontal: np.ndarray, values: np.ndarray
    ) -> np.ndarray:
        by_row = vertical @ values.reshape(self._shape[0], -1)
        return (horizontal @ by_row.reshape(*self._shape, -1)).reshape(values.shape)


class Errors(NamedTuple):
    """A sample x's error at each unit is |x|^2 / 2 + x @ slopes + offsets."""

    slopes: Array
    offsets: Array

    @classmethod
    def of(cls, weights: np.ndarray, around: Neighbourhood | None, xp: ModuleType) -> Errors:
        """Half the squared distance to a unit, or its mean over that unit's neighbourhood."""
        slopes, offsets = -weights, (weights * weights).sum(axis=1) / 2
        if around:
            slopes, offsets = around.gather(slopes), around.gather(offsets)
        parts = (np.ascontiguousarray(each, np.float32) for each in (slopes.T, offsets))
        return cls(*map(xp.asarray, parts))

    def at(self, rows: Matrix) -> Array:
        """Without |x|^2 / 2, which is the same for all units."""
        errors = rows @ self.slopes
        errors += self.offsets
        return errors


class Sums(NamedTuple):
    """Each unit's share of some samples, and the sum of those."""

    counts: np.ndarray
    totals: np.ndarray


def assign(rows: Matrix, errors: Errors, beta: float | None) -> Sums:
    """Give each sample to its least error, or with `beta` share it by softmax(-beta * errors)."""
    values, xp = errors.at(rows), namespace(rows)
    count, units = values.shape
    if beta is not None:
        exponents = (values - values.min(axis=1, keepdims=True)) * -beta
        shares = xp.exp(exponents.clip(np.log(_NEGLIGIBLE).item(), 0))
        shares /= shares.sum(axis=1, keepdims=True)
        return Sums(to_host(shares.sum(axis=0)), to_host(rows.T @ shares).T)
    winners = to_host(values.argmin(axis=1))
    one_hot = sparse.csc_array(
        (np.ones(count, np.float32), winners, np.arange(count + 1)), (units, count)
    )
    totals = (xp.asarray(one_hot.toarray()) if is_on_gpu(rows) else one_hot.tocsr()) @ rows
    return Sums(
        np.bincount(winners, minlength=units),
        totals.toarray() if sparse.issparse(totals) else to_host(totals),
    )


def moved(weights: np.ndarray, by_chunk: Iterable[Sums], around: Neighbourhood) -> np.ndarray:
    """Return the means that minimise the energy. A unit that no sample reaches stays."""
    counts, totals = np.zeros(len(weights)), np.zeros(weights.shape)
    for sums in by_chunk:
        counts += sums.counts
        totals += sums.totals
    counts, totals = around.spread(counts)[:, None], around.spread(totals)
    return np.divide(totals, counts, out=weights.copy(), where=counts > 0)
