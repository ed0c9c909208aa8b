"""Validation of input arrays, and their division into chunks of bounded size for the kernels."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import (
    as_cupy,
    check_current_gpu,
    is_on_gpu,
    namespace,
    resolve_device,
    to_host,
)
from dendsom_avalanche.kernels.interface import LARGEST_INPUT, Samples
from dendsom_avalanche.learners.type_aliases import Matrix

_CHUNK_SAMPLES = 16384
_CHUNK_VALUES = 1 << 23


def is_plain_array(X: Matrix) -> bool:
    """Return whether X can skip scikit-learn's checks, which dominate a small batch's time."""
    return type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix) and _is_numeric_table(X)


def _is_numeric_table(X: Matrix) -> bool:
    return X.dtype.kind in "biuf" and X.ndim > 1 and 0 not in X.shape


def check_samples(X: Matrix, *, accept_sparse: bool, device: str, name: str = "X") -> Matrix:
    """Return X as a numeric array or CSR matrix. A GPU array stays there if `device` is a GPU."""
    check_unmasked(X, name)
    if is_on_gpu(X):
        X = as_cupy(X) if resolve_device(device) == "cuda" else to_host(X)
        if not _is_numeric_table(X):  # On the host, `check_array` raises a specific error.
            X = to_host(X)
        elif is_on_gpu(X):
            check_current_gpu(X)
    if not (is_plain_array(X) or is_on_gpu(X)) or (sparse.issparse(X) and not accept_sparse):
        X = check_array(
            X,
            accept_sparse="csr" if accept_sparse else False,
            allow_nd=True,
            ensure_all_finite=False,
            input_name=name,
        )
    values = X
    if sparse.issparse(X):
        values = X.data
        if X.nnz and not 0 <= X.indices.min() <= X.indices.max() < X.shape[1]:
            raise InputError(f"{name} has a column index outside its {X.shape[1]} columns")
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


def check_unmasked(array: object, name: str) -> None:
    if np.ma.is_masked(array):
        raise InputError(
            f"{name} has masked values, which would be read as data; fill or drop them"
        )


def check_init(init: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    if tuple(np.shape(init)) != shape:
        raise InputError(f"init has the shape {np.shape(init)}, not {shape}")
    weights = check_samples(init, accept_sparse=False, device="cpu", name="init")
    return as_float(weights, np.float64).copy()


def take(X: Matrix, rows: slice, order: np.ndarray | None) -> Matrix:
    """Return `X[rows]`, or `X[order[rows]]` if there is an order."""
    if order is None:
        return X[rows]
    return X[order[rows] if sparse.issparse(X) else namespace(X).asarray(order[rows])]


def chunks(
    X: Matrix, n_outputs: int, origin: np.ndarray | None = None, order: np.ndarray | None = None
) -> Iterator[tuple[slice, Samples]]:
    """Yield each chunk's position in the stream, and its samples as flat rows for the kernels."""
    count, is_sparse = X.shape[0] if order is None else len(order), sparse.issparse(X)
    width = X.size // X.shape[0] + 1
    size = min(_CHUNK_SAMPLES, _CHUNK_VALUES // max(width, 8 * n_outputs) + 1)
    for start in range(0, count, size):
        rows = slice(start, min(start + size, count))
        chunk = X if size >= count and order is None else take(X, rows, order)
        if not is_sparse:
            chunk = chunk.reshape(chunk.shape[0], -1)
        if origin is not None:
            chunk = subtract_origin(as_float(chunk, np.float64), origin)
        if is_sparse:
            yield rows, _canonical(as_float(chunk, np.float32))
        else:
            dtype = np.uint8 if chunk.dtype == np.uint8 else np.float32
            yield rows, namespace(chunk).ascontiguousarray(chunk, dtype)


def subtract_origin(rows: Matrix, origin: np.ndarray | None) -> Matrix:
    """Subtract the origin from rows of floats. Sparse rows stay sparse."""
    if origin is None:
        return rows
    if not sparse.issparse(rows):
        return rows - namespace(rows).asarray(origin)
    return rows - sparse.csr_array(np.ones((rows.shape[0], 1))) @ sparse.csr_array(origin[None])


def as_float(rows: Matrix, dtype: type) -> Matrix:
    """Convert to a float type, dividing uint8 by 255."""
    floats = rows.astype(dtype, copy=False)
    if rows.dtype == np.uint8:
        values = floats.data if sparse.issparse(floats) else floats
        values /= 255
    return floats


def unit_rows(rows: Matrix) -> Matrix:
    """Scale dense rows of floats to unit length. A row of zeros stays as it is."""
    lengths = (rows * rows).sum(axis=1, keepdims=True) ** 0.5
    return rows / lengths.clip(np.finfo(np.float32).tiny, None)


def _canonical(matrix: Matrix) -> Matrix:
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
