"""The user's arrays, checked once and handed to the kernels in chunks of bounded size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels import Samples
from dendsom_avalanche.kernels.interface import LARGEST_INPUT

_CHUNK_SAMPLES = 8192
_CHUNK_VALUES = 1 << 23


def check_samples(X: Any, *, accept_sparse: bool, name: str = "X") -> Any:
    """X as a numeric array or CSR matrix, with values that the kernels can take."""
    X = check_array(
        X,
        accept_sparse="csr" if accept_sparse else False,
        allow_nd=True,
        ensure_all_finite=False,
        input_name=name,
    )
    values = X.data if sparse.issparse(X) else X
    if values.size and values.dtype != np.uint8:
        extreme = np.maximum(-float(values.min()), float(values.max()))
        if not np.isfinite(extreme):
            raise InputError(f"{name} contains {'NaN' if np.isnan(extreme) else 'infinity'}")
        if extreme > LARGEST_INPUT:
            raise InputError(
                f"{name} has a value of magnitude {extreme:.3g}, beyond the limit of "
                f"{LARGEST_INPUT:g}; rescale it"
            )
    return X


def chunks(X: Any, outputs_per_sample: int) -> Iterator[tuple[slice, Samples]]:
    """Yield each chunk's rows and its samples, flattened and in a type that the kernels read."""
    count = X.shape[0]
    width = X.nnz // count + 1 if sparse.issparse(X) else X[0].size
    size = min(_CHUNK_SAMPLES, _CHUNK_VALUES // max(width, 8 * outputs_per_sample) + 1)
    for start in range(0, count, size):
        rows = slice(start, min(start + size, count))
        yield rows, _sparse_rows(X[rows]) if sparse.issparse(X) else _dense_rows(X[rows])


def _dense_rows(array: np.ndarray) -> np.ndarray:
    dtype = np.uint8 if array.dtype == np.uint8 else np.float32
    return np.ascontiguousarray(array, dtype).reshape(len(array), -1)


def _sparse_rows(matrix: Any) -> Any:
    rows = matrix.astype(np.float32)
    rows.check_format()  # The kernels trust the column indices.
    rows.sum_duplicates()
    if matrix.dtype == np.uint8:
        rows.data /= 255
    return rows
