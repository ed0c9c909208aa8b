"""The user's arrays, checked once and handed to the kernels in chunks of bounded size."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels import Samples
from dendsom_avalanche.kernels.devices import (
    borrow,
    check_card,
    is_on_gpu,
    namespace,
    resolve_device,
    to_host,
)
from dendsom_avalanche.kernels.interface import LARGEST_INPUT

_CHUNK_SAMPLES = 16384
_CHUNK_VALUES = 1 << 23


def is_plain(X: Any) -> bool:
    """Whether scikit-learn's checks, which take longer than a small call, would find nothing."""
    return type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix) and _is_numeric_table(X)


def _is_numeric_table(X: Any) -> bool:
    return X.dtype.kind in "biuf" and X.ndim > 1 and 0 not in X.shape


def check_samples(X: Any, *, accept_sparse: bool, device: str, name: str = "X") -> Any:
    """X as a numeric array or CSR matrix, fit for the kernels. It stays on a GPU if it may."""
    check_unmasked(X, name)
    if is_on_gpu(X):
        X = borrow(X) if resolve_device(device) == "cuda" else to_host(X)
        if not _is_numeric_table(X):  # scikit-learn will say why.
            X = to_host(X)
        elif is_on_gpu(X):
            check_card(X)
    if not (is_plain(X) or is_on_gpu(X)) or (sparse.issparse(X) and not accept_sparse):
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


def check_unmasked(array: Any, name: str) -> None:
    if np.ma.is_masked(array):
        raise InputError(
            f"{name} has masked values, which would be read as data; fill or drop them"
        )


def check_init(init: Any, shape: tuple[int, ...]) -> np.ndarray:
    if tuple(np.shape(init)) != shape:
        raise InputError(f"init has the shape {np.shape(init)}, not {shape}")
    weights = check_samples(init, accept_sparse=False, device="cpu", name="init")
    return scaled(weights, np.float64).copy()


def take(X: Any, rows: slice, order: np.ndarray | None) -> Any:
    """Some rows of X, counted in `order` if there is one."""
    if order is None:
        return X[rows]
    return X[order[rows] if sparse.issparse(X) else namespace(X).asarray(order[rows])]


def chunks(
    X: Any,
    outputs_per_sample: int,
    origin: np.ndarray | None = None,
    order: np.ndarray | None = None,
) -> Iterator[tuple[slice, Samples]]:
    """Yield each chunk's place in the stream and its samples, flat and as the kernels read them."""
    count, is_sparse = X.shape[0] if order is None else len(order), sparse.issparse(X)
    width = X.size // X.shape[0] + 1
    size = min(_CHUNK_SAMPLES, _CHUNK_VALUES // max(width, 8 * outputs_per_sample) + 1)
    for start in range(0, count, size):
        rows = slice(start, min(start + size, count))
        chunk = X if size >= count and order is None else take(X, rows, order)
        if not is_sparse:
            chunk = chunk.reshape(chunk.shape[0], -1)
        if origin is not None:
            chunk = shifted(scaled(chunk, np.float64), origin)
        if is_sparse:
            yield rows, _canonical(scaled(chunk, np.float32))
        else:
            dtype = np.uint8 if chunk.dtype == np.uint8 else np.float32
            yield rows, namespace(chunk).ascontiguousarray(chunk, dtype)


def shifted(rows: Any, origin: np.ndarray | None) -> Any:
    """Rows of floats less the origin. Sparse ones stay sparse."""
    if origin is None:
        return rows
    if not sparse.issparse(rows):
        return rows - namespace(rows).asarray(origin)
    return rows - sparse.csr_array(np.ones((rows.shape[0], 1))) @ sparse.csr_array(origin[None])


def scaled(rows: Any, dtype: type) -> Any:
    floats = rows.astype(dtype, copy=False)
    if rows.dtype == np.uint8:
        values = floats.data if sparse.issparse(floats) else floats
        values /= 255
    return floats


def _canonical(matrix: Any) -> Any:
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
