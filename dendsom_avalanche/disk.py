"""Arrays that are mapped from temporary files when they are large, and copied block by block."""

import math
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from dendsom_avalanche.errors import InputError

MAX_BYTES_IN_MEMORY = 1 << 28
_BLOCK_VALUES = 1 << 22


def cache_folder() -> Path:
    """The folder for features and large temporary files, since /tmp may be held in memory."""
    folder = Path(os.environ.get("DENDSOM_CACHE") or "~/.cache/dendsom/cache").expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the cache ({error}); set DENDSOM_CACHE") from error
    return folder


def is_large(size: int) -> bool:
    return size > MAX_BYTES_IN_MEMORY


def check_space(size: int, hint: str = "") -> None:
    if size > (free := shutil.disk_usage(folder := cache_folder()).free):
        raise InputError(
            f"the data would take {size:,} bytes in {folder}, which has {free:,} free; set "
            f"DENDSOM_CACHE to another folder{hint}"
        )


def temporary_file(size: int, hint: str = "") -> IO[bytes]:
    """Open a file for `size` bytes. It is deleted on closing, and a map of it stays valid."""
    check_space(size, hint)
    return NamedTemporaryFile(prefix="dendsom-", dir=cache_folder())


def empty(shape: tuple[int, ...], dtype: DTypeLike, hint: str = "") -> np.ndarray:
    """As `np.empty`. `hint` ends the message if the disk is too small."""
    if not is_large(size := math.prod(shape) * np.dtype(dtype).itemsize):
        return np.empty(shape, dtype)
    with temporary_file(size, hint) as file:
        if hasattr(os, "posix_fallocate"):  # Otherwise a disk that fills up causes SIGBUS.
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def blocks(x: np.ndarray, rows: int | None = None) -> Iterator[slice]:
    """Cut the rows of `x`, or so many rows of that size, into blocks of a few megabytes."""
    step, rows = _BLOCK_VALUES // max(x[:1].size, 1) + 1, len(x) if rows is None else rows
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def map_blocks(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """Return `function(x)` in C order, for a function that treats each row by itself."""
    first = function(x[:1])
    result = empty((len(x), *first.shape[1:]), first.dtype)
    for rows in blocks(x):
        result[rows] = function(x[rows])
    return result


def take(x: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `x[indices]`."""
    result = empty((len(indices), *x.shape[1:]), x.dtype)
    for rows in blocks(x, len(indices)):
        result[rows] = x[indices[rows]]
    return result


def concatenate(arrays: Sequence[np.ndarray]) -> np.ndarray:
    shape = sum(map(len, arrays)), *arrays[0].shape[1:]
    return np.concatenate(arrays, out=empty(shape, np.result_type(*arrays)))


def first_non_finite(x: np.ndarray) -> int | None:
    """The first row that contains NaN or infinity, if any."""
    for rows in blocks(x) if x.dtype.kind == "f" else ():
        if not (finite := np.isfinite(x[rows])).all():
            return rows.start + int(finite.reshape(len(finite), -1).all(axis=1).argmin())
    return None
