"""Feature selection and scaling of a user's samples. Datasets fit it, and saved models keep it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dendsom_avalanche import disk
from dendsom_avalanche.errors import InputError

_BLOCK_VALUES = 1 << 16  # So that the float64 copy stays in the cache.


class Preprocessing(NamedTuple):
    """Selects the features of a sample, and computes `(x - offset) / scale` in float64.

    Attributes
    ----------
    shape : tuple of int
        The shape of a sample before selection, with an image's channels first.
    columns : list of str
        The names of a table's feature columns, or empty.
    kept : ndarray of int or None
        The indices of the selected features. None selects all.
    offset, scale : ndarray or None
        One number for images, and one for each kept feature for rows. None leaves values unscaled.
    limits : (ndarray, ndarray) or None
        The range that scaled values are clipped to.
    """

    shape: tuple[int, ...]
    columns: list[str]
    kept: np.ndarray | None = None
    offset: np.ndarray | None = None
    scale: np.ndarray | None = None
    limits: tuple[np.ndarray, np.ndarray] | None = None

    def transform(self, samples: ArrayLike) -> np.ndarray:
        """Select and scale the features of raw samples.

        Parameters
        ----------
        samples : {array-like, sparse matrix, DataFrame} of shape (n_samples, ...)
            The raw samples. A DataFrame's columns are matched by name, ignoring case.

        Returns
        -------
        ndarray of shape (n_samples, ...)
        """
        return self.scaled(self._select_features(samples))

    def scaled(self, x: np.ndarray) -> np.ndarray:
        """Scale samples whose features are already selected.

        Parameters
        ----------
        x : ndarray of shape (n_samples, ...)
            The selected features.

        Returns
        -------
        ndarray of the shape of x
            float32, or x itself if there is no scaling.
        """
        if self.offset is None or self.scale is None:
            return x
        scaled = disk.empty(x.shape, np.float32)
        step = _BLOCK_VALUES // max(x[:1].size, 1) + 1
        for start in range(0, len(x), step):
            block = np.subtract(x[start : start + step], self.offset, dtype=np.float64, order="C")
            block /= self.scale
            if self.limits is not None:
                block.clip(*self.limits, out=block, where=np.isfinite(block))
            scaled[start : start + step] = block
        return scaled

    def _select_features(self, samples: Any) -> np.ndarray:
        if self.columns and hasattr(samples, "columns"):
            return self._select_by_name(samples)
        if np.ma.is_masked(samples):
            raise InputError("X has masked values, which would be read as data; fill or drop them")
        x = samples.toarray() if sparse.issparse(samples) else np.asarray(samples)
        if self.kept is not None and x.shape[1:] == self.kept.shape:
            return x
        if x.ndim == 4 and x.shape[1:] != self.shape:
            x = np.moveaxis(x, 3, 1)
        if x.shape[1:] not in (self.shape, self.shape[1:] if self.shape[0] == 1 else None):
            raise InputError(f"X has samples of shape {np.shape(samples)[1:]}, not {self.shape}")
        x = x.reshape(len(x), *self.shape)
        return x if self.kept is None else x[:, self.kept]

    def _select_by_name(self, frame: Any) -> np.ndarray:
        available = {str(name).strip().casefold(): name for name in frame.columns}
        required = self.columns if self.kept is None else [self.columns[i] for i in self.kept]
        keys = [name.casefold() for name in required]
        # The elements of a column of lists are named as in "embedding[0]".
        sources = dict.fromkeys(key if key in available else key.rpartition("[")[0] for key in keys)
        if not all(source in available for source in sources):
            missing = next(name for name in required if name.casefold() not in available)
            raise InputError(f"X has no column {missing!r}")
        columns = (frame[available[source]].to_numpy() for source in sources)
        return np.column_stack([np.array(c.tolist()) if c.dtype == object else c for c in columns])
