"""The running sums of linear discriminant analysis, and the linear classifier they define."""

from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import linalg

from dendsom_avalanche.kernels.devices import Array, is_on_gpu, move_to, namespace, to_host
from dendsom_avalanche.learners.type_aliases import State

_STATE = ("origin", "bands", "waiting", "sums", "counts")
_BANDS = 16
_MIN_ROWS = 64  # An update reads and writes the whole matrix, so smaller batches are buffered.
# The least regularisation, relative to the second moments, that keeps the covariance positive
# definite despite float32 rounding.
_RIDGE_FLOOR, _SHRINKAGE_FLOOR = 1e-5, 1e-6


class Ridge(NamedTuple):
    """Adds `strength * trace / n_samples` to the diagonal, so it fades as samples accumulate."""

    strength: float

    def apply(self, scatter: Array, between: np.ndarray, n_samples: float) -> None:
        """Regularise the within-class scatter. `between` is the between-class diagonal."""
        within, size = max(float(scatter.trace()), 0), len(between)
        floor = _RIDGE_FLOOR * (within + between.sum()) / np.sqrt(size)
        scatter.reshape(-1)[:: size + 1] += float(self.strength * within / n_samples + floor or 1)


class Shrinkage(NamedTuple):
    """Interpolates between the covariance and the identity, or for "oas" a multiple of it."""

    amount: float | Literal["oas"]

    def apply(self, scatter: Array, between: np.ndarray, n_samples: float) -> None:
        """Regularise the within-class scatter. `between` is the between-class diagonal."""
        size = len(between)
        within = to_host(scatter.reshape(-1)[:: size + 1]).clip(0)
        if self.amount == "oas":
            amount = _oas(scatter, within.sum(), n_samples)
            added = amount * within.mean() or n_samples
        else:
            amount, added = self.amount, self.amount * n_samples
        for start, end in _band_edges(size):
            scatter[start:end, :end] *= 1 - amount
        floor = _SHRINKAGE_FLOOR * np.sqrt(size) * (within + between)
        scatter.reshape(-1)[:: size + 1] += namespace(scatter).asarray(np.maximum(added, floor))


class Discriminant:
    """Accumulates F'F and each group's sum of the rows of F, where F is the features less `origin`.

    An origin near the mean avoids cancellation. Batches are multiplied in float32 and added in
    float64, so errors do not grow with the stream. Only the lower triangle of F'F is stored, as
    horizontal bands, on the device of the last batch.
    """

    def __init__(self, origin: np.ndarray) -> None:
        size = len(origin)
        self._origin = origin
        self._bands: list[Array] = [np.zeros((end - top, end)) for top, end in _band_edges(size)]
        self._waiting = np.empty((0, size), np.float32)  # Rows not yet added to the bands.
        self._sums, self._counts = np.zeros((0, size)), np.zeros(0)
        self._solution: tuple[Ridge | Shrinkage, np.ndarray, np.ndarray] | None = None

    def update(self, features: Array, groups: np.ndarray) -> None:
        """Add float32 rows. `groups` holds the index of each row's class."""
        xp = namespace(features)
        rows = features - xp.asarray(self._origin)
        if new := max(0, groups.max() + 1 - len(self._counts)):
            self._sums = np.pad(self._sums, ((0, new), (0, 0)))
            self._counts = np.pad(self._counts, (0, new))
        present, counts = np.unique(groups, return_counts=True)
        one_hot = (present[:, None] == groups).astype(float)
        self._sums[present] += to_host(xp.asarray(one_hot) @ rows)
        self._counts[present] += counts
        self._solution = None

        if len(self._waiting):
            rows = xp.concatenate([xp.asarray(self._waiting), rows])
        if rows.shape[0] < _MIN_ROWS:
            self._waiting = to_host(rows)
            return
        self._waiting = self._waiting[:0].copy()
        for index, products in enumerate(_band_products(rows)):
            self._bands[index] = move_to(xp, self._bands[index])
            self._bands[index] += products

    def scores(self, features: Array, regularizer: Ridge | Shrinkage) -> np.ndarray:
        """Return each group's log-likelihood, up to a term that is the same for all groups."""
        if self._solution is None or self._solution[0] != regularizer:
            self._solution = regularizer, *self._solve(regularizer)
        _, weights, biases = self._solution
        xp = namespace(features)
        return to_host((features - xp.asarray(self._origin)) @ xp.asarray(weights)) + biases

    def _solve(self, regularizer: Ridge | Shrinkage) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights and biases, computed on the device that holds the bands."""
        xp, size, n_samples = namespace(self._bands[0]), len(self._origin), self._counts.sum()
        means = self._sums / self._counts[:, None]
        scatter, columns = xp.zeros((size, size), float), xp.asarray(means.T)
        sums, waiting = xp.asarray(self._sums), _band_products(xp.asarray(self._waiting))
        for (start, end), band, extra in zip(_band_edges(size), self._bands, waiting, strict=True):
            scatter[start:end, :end] = band + extra - columns[start:end] @ sums[:, :end]
        regularizer.apply(scatter, (means * self._sums).sum(axis=0), n_samples)
        weights = n_samples * to_host(_solve_positive_definite(scatter, columns))
        return weights, -np.einsum("gf,fg->g", means, weights) / 2

    def state(self) -> State:
        return {name: getattr(self, f"_{name}") for name in _STATE}

    @classmethod
    def from_state(cls, state: State) -> Self:
        discriminant = cls(state["origin"])
        vars(discriminant).update({f"_{name}": state[name] for name in _STATE})
        return discriminant

    def __setstate__(self, state: State) -> None:
        # Copied, because joblib may load the arrays as read-only memory maps.
        sums = {name: np.array(state[name]) for name in ("_sums", "_counts")}
        vars(self).update(state, **sums, _bands=list(map(np.array, state["_bands"])))

    def __getstate__(self) -> State:
        return vars(self) | {"_bands": list(map(to_host, self._bands)), "_solution": None}


def _band_edges(size: int) -> Iterator[tuple[int, int]]:
    return pairwise(sorted(set(np.linspace(0, size, _BANDS + 1).astype(int).tolist())))


def _band_products(rows: Array) -> Iterator[Array]:
    return (rows[:, start:end].T @ rows[:, :end] for start, end in _band_edges(rows.shape[1]))


def _oas(scatter: Array, trace: float, n_samples: float) -> float:
    """Return the oracle approximating shrinkage (Chen et al., 2010), as scikit-learn defines it."""
    size, squared_norm = scatter.shape[0], 0.0
    for start, end in _band_edges(size):
        squares = scatter[start:end, :end] ** 2
        block = squares[:, start:]  # It lies on the diagonal, so it has no mirror image.
        squared_norm += 2 * float(squares.mean()) * squares.size - float(block.mean()) * block.size
    denominator = (n_samples + 1) * (squared_norm - trace**2 / size)
    return float(min((squared_norm + trace**2) / denominator, 1)) if denominator > 0 else 1.0


def _solve_positive_definite(lower: Array, columns: Array) -> Array:
    """Only the lower triangle of the matrix is read, and it may be overwritten."""
    if is_on_gpu(lower):  # CuPy has no `cho_solve`.
        factor = namespace(lower).linalg.cholesky(lower)
        solve = import_module("cupyx.scipy.linalg").solve_triangular
        return solve(factor, solve(factor, columns, lower=True), lower=True, trans="T")
    factor = linalg.cho_factor(lower.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, columns, check_finite=False)
