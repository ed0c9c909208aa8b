"""Linear discriminant analysis from sums, which forget nothing and take classes in any order."""

from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import linalg

from dendsom_avalanche.kernels.devices import is_on_gpu, move_to, namespace, to_host

_STATE = ("origin", "bands", "waiting", "sums", "counts")
_BANDS = 16
_LEAST_ROWS = 64  # Each addition goes through the whole matrix, so fewer rows wait for company.
_ROUNDING = 1e-5  # Well above float32's error in a chunk's products, relative to their size.


class Discriminant:
    """Keeps F'F and each group's sum of the rows of F, less a fixed `origin` near their mean.

    Chunks are multiplied in float32 and added in float64, so errors do not grow with the stream.
    Only the lower triangle of F'F is kept, in bands of rows, on the device of the last chunk.
    """

    def __init__(self, origin: np.ndarray) -> None:
        self._origin = origin
        edges = np.unique(np.linspace(0, len(origin), _BANDS + 1).astype(int)).tolist()
        self._bands: list[Any] = [np.zeros((end - start, end)) for start, end in pairwise(edges)]
        self._waiting = np.empty((0, len(origin)), np.float32)
        self._sums, self._counts = np.zeros((0, len(origin))), np.zeros(0)
        self._solution: tuple[float, np.ndarray, np.ndarray] | None = None

    def learn(self, features: Any, groups: np.ndarray) -> None:
        """`groups` numbers each row's class from 0."""
        xp = namespace(features)
        rows = features - xp.asarray(self._origin)
        new = max(0, groups.max() + 1 - len(self._counts))
        if new:
            self._sums = np.pad(self._sums, ((0, new), (0, 0)))
            self._counts = np.pad(self._counts, (0, new))
        present, counts = np.unique(groups, return_counts=True)
        self._sums[present] += to_host(xp.asarray(1.0 * (present[:, None] == groups)) @ rows)
        self._counts[present] += counts
        self._solution = None

        if len(self._waiting):
            rows = xp.concatenate([xp.asarray(self._waiting), rows])
        if rows.shape[0] < _LEAST_ROWS:
            self._waiting = to_host(rows)
            return
        self._waiting = self._waiting[:0].copy()
        for number, products in enumerate(self._products(rows)):
            self._bands[number] = move_to(xp, self._bands[number])
            self._bands[number] += products

    def scores(self, features: Any, ridge: float) -> np.ndarray:
        """Each group's log-likelihood under one shared covariance, but for a common term."""
        if self._solution is None or self._solution[0] != ridge:
            self._solution = ridge, *self._solve(ridge)
        _, weights, biases = self._solution
        xp = namespace(features)
        return to_host((features - xp.asarray(self._origin)) @ xp.asarray(weights)) + biases

    def _products(self, rows: Any) -> Iterator[Any]:
        for band in self._bands:
            height, end = band.shape
            yield rows[:, end - height : end].T @ rows[:, :end]

    def _solve(self, ridge: float) -> tuple[np.ndarray, np.ndarray]:
        """On the device that holds the sums."""
        xp, size, samples = namespace(self._bands[0]), len(self._origin), self._counts.sum()
        means = self._sums / self._counts[:, None]
        scatter, columns = xp.zeros((size, size), float), xp.asarray(means.T)
        sums, waiting = xp.asarray(self._sums), self._products(xp.asarray(self._waiting))
        for band, products in zip(self._bands, waiting, strict=True):
            height, end = band.shape
            between = columns[end - height : end] @ sums[:, :end]
            scatter[end - height : end, :end] = band + products - between
        within = max(float(scatter.trace()), 0)
        total = within + np.vdot(means, self._sums)
        # The ridge is a prior that the samples outweigh in time. Rounding sets its floor.
        added = ridge * within / samples + _ROUNDING * total / np.sqrt(size)
        scatter.reshape(-1)[:: size + 1] += float(added or 1)
        weights = samples * to_host(_solve_positive_definite(scatter, columns))
        return weights, -np.einsum("gf,fg->g", means, weights) / 2

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, f"_{name}") for name in _STATE}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> "Discriminant":
        discriminant = cls(state["origin"])
        vars(discriminant).update({f"_{name}": state[name] for name in _STATE})
        return discriminant

    def __setstate__(self, state: dict[str, Any]) -> None:
        sums = {name: np.array(state[name]) for name in ("_sums", "_counts")}
        # Restored arrays may be mapped read-only.
        vars(self).update(state, **sums, _bands=list(map(np.array, state["_bands"])))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bands": list(map(to_host, self._bands)), "_solution": None}


def _solve_positive_definite(lower: Any, columns: Any) -> Any:
    """Only the lower triangle of the matrix is read, and it may be overwritten."""
    if is_on_gpu(lower):  # CuPy has no `cho_solve`.
        factor = namespace(lower).linalg.cholesky(lower)
        solve = import_module("cupyx.scipy.linalg").solve_triangular
        return solve(factor, solve(factor, columns, lower=True), lower=True, trans="T")
    factor = linalg.cho_factor(lower.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, columns, check_finite=False)
