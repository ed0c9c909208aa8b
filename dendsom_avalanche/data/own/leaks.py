"""Finds what would give the classes away: identifiers, copies of the label, repeated samples."""

from functools import lru_cache
from typing import Any

import numpy as np

from dendsom_avalanche.errors import InputError

_FEW_ROWS = 20
_FIRST_ROWS = 64  # Enough to clear nearly every column without reading all of it.
_BLOCK_VALUES = 1 << 16


def identifier_columns(x: np.ndarray, splits: np.ndarray) -> list[int]:
    """The columns that number the rows, whatever their names. Each split may start afresh."""
    rows = np.flatnonzero(splits == splits.min())
    if len(rows) < _FEW_ROWS:
        return []
    first = np.sort(x[rows[:_FIRST_ROWS]].astype(np.float64), axis=0)
    suspects = (first == first.round()).all(axis=0) & (np.diff(first, axis=0) > 0).all(axis=0)
    return [at for at in np.flatnonzero(suspects).tolist() if _is_identifier(x[rows, at])]


def _is_identifier(column: np.ndarray) -> bool:
    values = column.astype(np.float64)
    steps, ordered = np.diff(values), np.sort(values)
    if (values != values.round()).any() or not np.diff(ordered).all():
        return False
    # n measurements in a range of r are all distinct with a chance of about exp(-n^2 / 2r).
    is_dense = ordered[-1] - ordered[0] < max(len(values) ** 2 / 40, len(values))
    return bool(is_dense or (steps > 0).all() or (steps < 0).all())


def refuse_leaks(x: np.ndarray, y: np.ndarray, splits: np.ndarray, names: list[str]) -> None:
    """A column must not be the label again, or follow the order of rows sorted by class."""
    examples = np.zeros(y.max() + 1, int)
    examples[y] = np.arange(len(y))
    rows = np.flatnonzero(splits == splits.min())
    is_sorted = np.count_nonzero(np.diff(y[rows])) < len(examples)
    probe = rows[:: len(rows) // _FIRST_ROWS + 1]
    few = x[probe].astype(np.float64)
    for at in np.flatnonzero((few == x[examples[y[probe]]]).all(axis=0)):
        by_class = x[examples, at]
        if len(np.unique(by_class)) == len(examples) and (x[:, at] == by_class[y]).all():
            raise InputError(
                f"the column {names[at]!r} has one value for each class, and so is the label "
                "again; drop it with --ignore-column"
            )
    for at in np.flatnonzero(_is_monotonic(few) & is_sorted):
        column = x[rows, at].astype(np.float64)
        if _is_monotonic(column) and np.count_nonzero(np.diff(column)) >= _FEW_ROWS:
            raise InputError(
                f"the column {names[at]!r} is in order, as the classes are, so it gives them away; "
                "drop it with --ignore-column, or shuffle the rows if it is a real feature"
            )


def _is_monotonic(values: np.ndarray) -> Any:
    steps = np.diff(values, axis=0)
    return (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)


def first_equal(x: np.ndarray) -> np.ndarray:
    """For each sample, the index of the first that equals it: its own, unless it is a repeat."""
    rows, originals = x.reshape(len(x), -1), np.arange(len(x))
    step = _BLOCK_VALUES // rows.shape[1] + 1
    hashes = np.concatenate([_hashes(rows[at : at + step]) for at in range(0, len(x), step)])
    ordered = np.sort(hashes)
    shared = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    _, first, group = np.unique(hashes[shared], return_index=True, return_inverse=True)
    for start in range(0, len(shared), step):
        repeats, models = shared[start : start + step], shared[first[group[start : start + step]]]
        are_equal = (rows[repeats] == rows[models]).all(axis=1)
        originals[repeats[are_equal]] = models[are_equal]
    return originals


def _hashes(rows: np.ndarray) -> np.ndarray:
    """A weighted sum of each row's bits. Adding 0 turns -0.0 into 0.0."""
    words = (rows + 0 if rows.dtype.kind == "f" else rows).view(f"u{rows.itemsize}")
    words = words.astype(np.uint64)
    words ^= words >> np.uint64(32)  # Round numbers differ only in their high bits.
    return np.einsum("ij,j->i", words, _weights(rows.shape[1]))


@lru_cache(maxsize=1)
def _weights(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(1 << 64, size=count, dtype=np.uint64) | np.uint64(1)
