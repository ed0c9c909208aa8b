"""What all learners with prototypes offer: distances to their units, and measures of their fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.metrics.pairwise import cosine_distances, euclidean_distances
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.learners.estimator import Estimator
from dendsom_avalanche.learners.samples import as_float, check_samples
from dendsom_avalanche.learners.type_aliases import Matrix, MatrixLike

_CHUNK_VALUES = 1 << 22


class PrototypeLearner(TransformerMixin, Estimator):
    """Base class of learners with `weights_`. These methods compute in float64, on the host."""

    weights_: Any

    def transform(self, X: MatrixLike) -> np.ndarray:
        """Return the distance from each sample, or each of its receptive fields, to each unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_fields * n_units)
            Euclidean distances, or for a cosine map one minus the cosines. A gas has a column for
            each unit in use. It is float32, unless X is float64.
        """
        samples = self._checked(X)
        dtype = np.float64 if samples.dtype == np.float64 else np.float32
        chunks = self._distances(samples)
        return np.concatenate([each.reshape(len(each), -1).astype(dtype) for each in chunks])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of `transform`'s columns, such as "som7" or "dendsom_field2_unit7".

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the features seen in training.

        Returns
        -------
        ndarray of str objects
        """
        self._check_input_features(input_features)
        name, units, fields = (
            type(self).__name__.lower(),
            self._used_units(),
            self._receptive_fields.count,
        )
        if fields == 1:
            return np.array([f"{name}{unit}" for unit in units], object)
        return np.array([f"{name}_field{f}_unit{u}" for f in range(fields) for u in units], object)

    def reconstruct(self, X: MatrixLike) -> np.ndarray:
        """Replace each sample by its nearest unit.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.

        Returns
        -------
        ndarray of the shape of X
        """
        winners = self.predict(X)
        return self.weights_[winners].reshape(np.shape(X))

    def quantization_error(self, X: MatrixLike) -> float:
        """Return the mean distance from a sample, or a receptive field, to its nearest unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.

        Returns
        -------
        float
        """
        chunks = self._distances(self._checked(X))
        return float(np.concatenate([each.min(axis=2) for each in chunks]).mean())

    def topographic_error(self, X: MatrixLike) -> float:
        """Return the share of samples, or fields, whose two nearest units are not neighbours.

        On a grid, diagonal units are not neighbours. MiniSom counts them, and so gives less.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.

        Returns
        -------
        float
        """
        samples, units = self._checked(X), self._used_units()
        if not hasattr(self, "are_neighbours") or len(units) < 2:
            raise InputError(f"this {type(self).__name__} has no neighbouring units")
        pairs = (units[each.argpartition(1)[..., :2]] for each in self._distances(samples))
        return 1 - float(np.concatenate([self.are_neighbours(*p.T).T for p in pairs]).mean())

    @property
    def _receptive_fields(self) -> Fields:
        return Fields.whole(self.n_features_in_)

    @property
    def _is_cosine(self) -> bool:
        return False

    def _used_units(self) -> np.ndarray:
        """A gas's other units are NaN."""
        weights = self.weights_
        return np.flatnonzero(~np.isnan(weights[0] if weights.ndim == 3 else weights)[:, 0])

    def _checked(self, X: MatrixLike, device: str = "cpu") -> Matrix:
        check_is_fitted(self)
        accept_sparse = self.__sklearn_tags__().input_tags.sparse
        samples = check_samples(X, accept_sparse=accept_sparse, device=device)
        self._check_features(X, samples, reset=False)
        if not self._is_cosine:
            self._check_scale(samples, training=False)
        return samples

    def _distances(self, samples: Matrix) -> Iterator[np.ndarray]:
        """Yield chunks of shape (samples, fields, units in use)."""
        fields = self._receptive_fields
        weights = self.weights_[..., self._used_units(), :].astype(float)
        maps = np.broadcast_to(weights, (fields.count, *weights.shape[-2:]))
        measure = cosine_distances if self._is_cosine else _euclidean_distances
        step = _CHUNK_VALUES // max(self.n_features_in_, maps[..., 0].size) + 1
        for start in range(0, samples.shape[0], step):
            rows = as_float(samples[start : start + step], np.float64)
            patches = [rows]
            if not sparse.issparse(rows):
                images = rows.reshape(-1, *fields.image)
                windows = map(fields.window, range(fields.count))
                patches = [images[..., *window].reshape(len(rows), -1) for window in windows]
            yield np.stack(list(map(measure, patches, maps, strict=True)), axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _euclidean_distances(rows: Matrix, weights: np.ndarray) -> np.ndarray:
    """Dense rows are centred first, since an offset would cancel the distances' digits."""
    centre = 0 if sparse.issparse(rows) else weights.mean(axis=0)
    return euclidean_distances(rows - centre, weights - centre)


class GridMixin:
    """For learners whose units lie on a grid, numbered row by row."""

    layout_: Any
    weights_: Any

    @property
    def _is_cosine(self) -> bool:
        return getattr(self.layout_, "cosine", False)  # The dynamic networks are all Euclidean.

    def are_neighbours(self, units: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return whether units are adjacent on the grid. Diagonals do not count.

        Parameters
        ----------
        units, others : ndarray of int
            Unit indices, which are broadcast against each other.

        Returns
        -------
        ndarray of bool
        """
        check_is_fitted(self)
        first, second = (np.divmod(each, self.layout_.map_shape[1]) for each in (units, others))
        return abs(first[0] - second[0]) + abs(first[1] - second[1]) == 1

    def u_matrix(self) -> np.ndarray:
        """Return each unit's mean distance from those beside, above and below it.

        Returns
        -------
        ndarray of shape (rows, columns), or for DendSOM (n_fields, rows, columns)
        """
        check_is_fitted(self)
        weights = self.weights_.astype(float)
        weights = weights.reshape(*weights.shape[:-2], *self.layout_.map_shape, -1)
        if self._is_cosine:
            weights /= np.maximum(np.linalg.norm(weights, axis=-1, keepdims=True), 1e-30)
        sums, counts = np.zeros((2, *weights.shape[:-1]))
        for axis in (-2, -1):
            distances = np.linalg.norm(np.diff(weights, axis=axis - 1), axis=-1)
            if self._is_cosine:  # For unit vectors, that is half the squared Euclidean distance.
                distances = distances**2 / 2
            for side in (slice(1, None), slice(-1)):
                sums.swapaxes(axis, -1)[..., side] += distances.swapaxes(axis, -1)
                counts.swapaxes(axis, -1)[..., side] += 1
        return sums / np.maximum(counts, 1)
