"""The running first and second moments of a stream, and the classifiers that they define."""

from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy import linalg

from dendsom_avalanche.kernels.devices import Array, is_on_gpu, move_to, namespace, to_host
from dendsom_avalanche.learners.type_aliases import State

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


class LeastSquares(NamedTuple):
    """Ridge regression onto one-hot groups. The penalty is `alpha` mean squared norms."""

    alpha: float


type ReadOut = Ridge | Shrinkage | LeastSquares


class ClassSums:
    """Accumulates each group's count, and its sum of the features less `origin`, in float64.

    An origin near the mean avoids cancellation.
    """

    _STATE: tuple[str, ...] = "origin", "sums", "counts"

    def __init__(self, origin: np.ndarray) -> None:
        self._origin = origin
        self._sums, self._counts = np.zeros((0, len(origin))), np.zeros(0)

    @property
    def origin(self) -> np.ndarray:
        return self._origin

    @property
    def centred_means(self) -> np.ndarray:
        """Each group's mean, less `origin`."""
        return self._sums / self._counts[:, None]

    def update(self, features: Array, groups: np.ndarray) -> None:
        """Add float32 rows. `groups` holds the index of each row's class."""
        self._add(self._centred(features), groups)

    def _add(self, rows: Array, groups: np.ndarray) -> None:
        if new := max(0, groups.max() + 1 - len(self._counts)):
            self._sums = np.pad(self._sums, ((0, new), (0, 0)))
            self._counts = np.pad(self._counts, (0, new))
        present, counts = np.unique(groups, return_counts=True)
        one_hot = (present[:, None] == groups).astype(float)
        self._sums[present] += to_host(namespace(rows).asarray(one_hot) @ rows)
        self._counts[present] += counts

    def _centred(self, features: Array) -> Array:
        return features - namespace(features).asarray(self._origin)

    def state(self) -> State:
        return {name: getattr(self, f"_{name}") for name in self._STATE}

    @classmethod
    def from_state(cls, state: State) -> Self:
        sums = cls(state["origin"])
        vars(sums).update({f"_{name}": state[name] for name in cls._STATE})
        return sums

    def __setstate__(self, state: State) -> None:
        # Copied, because joblib may load the arrays as read-only memory maps.
        vars(self).update(state, **{name: np.array(state[name]) for name in ("_sums", "_counts")})


class Discriminant(ClassSums):
    """Also accumulates F'F, where F is the features less `origin`.

    Batches are multiplied in float32 and added in `dtype`. In float64, errors do not grow with the
    stream.
    Only the lower triangle of F'F is stored, as horizontal bands, on the device of the last batch.
    """

    _STATE = *ClassSums._STATE, "bands", "waiting"

    def __init__(self, origin: np.ndarray, dtype: str = "float64") -> None:
        super().__init__(origin)
        size = len(origin)
        shapes = ((end - top, end) for top, end in _band_edges(size))
        self._bands: list[Array] = [np.zeros(shape, dtype) for shape in shapes]
        self._waiting = np.empty((0, size), np.float32)  # Rows not yet added to the bands.
        self._solution: tuple[object, Any] | None = None

    def _add(self, rows: Array, groups: np.ndarray) -> None:
        super()._add(rows, groups)
        xp, self._solution = namespace(rows), None
        if len(self._waiting):
            rows = xp.concatenate([xp.asarray(self._waiting), rows])
        if rows.shape[0] < _MIN_ROWS:
            self._waiting = to_host(rows)
            return
        self._waiting = self._waiting[:0].copy()
        for index, products in enumerate(_band_products(rows)):
            self._bands[index] = move_to(xp, self._bands[index])
            self._bands[index] += products

    def scores(self, features: Array, read_out: ReadOut) -> np.ndarray:
        """Return each group's regression output, or its log-likelihood up to a shared term."""
        solve = self._regression if isinstance(read_out, LeastSquares) else self._discriminant
        weights, biases = self._solved(solve, read_out)
        return to_host(self._centred(features) @ namespace(features).asarray(weights)) + biases

    def mahalanobis(self, features: Array, shrinkage: float) -> np.ndarray:
        """Return the squared distances to the only group's mean, in FeCAM's shrunk correlations."""
        xp = namespace(features)
        precision = move_to(xp, self._solved(self._correlation_precision, shrinkage))
        offsets = self._centred(features) - xp.asarray(self.centred_means.astype(np.float32))
        return to_host(((offsets @ precision) * offsets).sum(axis=1)).astype(float)

    def _solved(self, solve: Callable[[Any], Any], setting: object) -> Any:
        """Return `solve(setting)`, which is kept until the sums or the setting change."""
        key = type(setting), setting
        if self._solution is None or self._solution[0] != key:
            self._solution = key, solve(setting)
        return self._solution[1]

    def _scatter(self, means: np.ndarray | None = None) -> Array:
        """Return the lower triangle of the within-group scatter, on the device of the bands.

        With `means`, it is the sum of outer products that the groups would have with those means.
        """
        xp, size = namespace(self._bands[0]), len(self._origin)
        left, right = self.centred_means, self._sums
        if means is not None:
            left = np.concatenate([left, means])
            right = np.concatenate([right, -self._counts[:, None] * means])
        scatter, left, right = xp.zeros((size, size), float), xp.asarray(left.T), xp.asarray(right)
        waiting = xp.asarray(self._waiting.astype(float))
        left, right = xp.concatenate([left, -waiting.T], axis=1), xp.concatenate([right, waiting])
        for (start, end), band in zip(_band_edges(size), self._bands, strict=True):
            scatter[start:end, :end] = band - left[start:end] @ right[:, :end]
        return scatter

    def _discriminant(self, regularizer: Ridge | Shrinkage) -> tuple[np.ndarray, np.ndarray]:
        means, scatter, n_samples = self.centred_means, self._scatter(), self._counts.sum()
        regularizer.apply(scatter, (means * self._sums).sum(axis=0), n_samples)
        weights = n_samples * to_host(_solve_positive_definite(scatter, means.T))
        return weights, -np.einsum("gf,fg->g", means, weights) / 2

    def _regression(self, read_out: LeastSquares) -> tuple[np.ndarray, np.ndarray]:
        means, size = self.centred_means + self._origin, len(self._origin)
        gram = self._scatter(means)
        share = max(read_out.alpha / self._counts.sum(), _RIDGE_FLOOR / np.sqrt(size))
        gram.reshape(-1)[:: size + 1] += float(share * float(gram.trace()) or 1)
        weights = to_host(_solve_positive_definite(gram, self._counts * means.T))
        return weights, self._origin @ weights

    def _correlation_precision(self, shrinkage: float) -> Array:
        scatter, size = self._scatter(), len(self._origin)
        variances = to_host(scatter.reshape(-1)[:: size + 1]).clip(0)
        lower = float(namespace(scatter).tril(scatter, -1).sum())
        diagonal, elsewhere = variances.mean(), 2 * lower / max(size * (size - 1), 1)
        floor = _SHRINKAGE_FLOOR * np.sqrt(size) * (1 + shrinkage) * diagonal
        variances += shrinkage * diagonal + floor or 1
        scatter += float(shrinkage * elsewhere)
        scatter.reshape(-1)[:: size + 1] = namespace(scatter).asarray(variances)
        # The inverse of D C D, for D = diag(C)^(-1/2), is D^-1 C^-1 D^-1.
        deviations = np.sqrt(variances)
        solved = _solve_positive_definite(scatter, np.diag(deviations))
        return (solved * namespace(solved).asarray(deviations[:, None])).astype(np.float32)

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state | {"_bands": list(map(np.array, state["_bands"]))})

    def __getstate__(self) -> State:
        return vars(self) | {"_bands": list(map(to_host, self._bands)), "_solution": None}


def origin_of(features: Array) -> np.ndarray:
    """An origin for the sums of a stream, from its first rows."""
    return to_host(features).mean(axis=0, dtype=float).astype(np.float32)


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


def _solve_positive_definite(lower: Array, columns: np.ndarray) -> Array:
    """Only the lower triangle of the matrix is read, and it may be overwritten."""
    if is_on_gpu(lower):  # CuPy has no `cho_solve`.
        factor = namespace(lower).linalg.cholesky(lower)
        solve = import_module("cupyx.scipy.linalg").solve_triangular
        halfway = solve(factor, namespace(lower).asarray(columns), lower=True)
        return solve(factor, halfway, lower=True, trans="T")
    factor = linalg.cho_factor(lower.T, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, columns, check_finite=False)
