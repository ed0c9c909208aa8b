"""Detects label leakage: identifier columns, copies of the label and duplicate samples."""

from functools import lru_cache

import numpy as np

from dendsom_avalanche.errors import InputError

_MIN_ROWS = 20
_PROBE_ROWS = 64  # These rule out nearly every column, so that few are read in full.
_BLOCK_VALUES = 1 << 16


def identifier_columns(x: np.ndarray, splits: np.ndarray) -> list[int]:
    """The columns that number the rows, whatever their names. Numbers may restart per split."""
    rows = np.flatnonzero(splits == splits.min())
    if len(rows) < _MIN_ROWS:
        return []
    first = np.sort(x[rows[:_PROBE_ROWS]].astype(np.float64), axis=0)
    candidates = (first == first.round()).all(axis=0) & (np.diff(first, axis=0) > 0).all(axis=0)
    return [i for i in np.flatnonzero(candidates).tolist() if _is_identifier(x[rows, i])]


def _is_identifier(column: np.ndarray) -> bool:
    values = column.astype(np.float64)
    steps, ordered = np.diff(values), np.sort(values)
    if (values != values.round()).any() or not np.diff(ordered).all():
        return False
    # n measurements in a range of r are all distinct with a chance of about exp(-n^2 / 2r).
    is_dense = ordered[-1] - ordered[0] < max(len(values) ** 2 / 40, len(values))
    return bool(is_dense or (steps > 0).all() or (steps < 0).all())


def check_leaks(
    x: np.ndarray, y: np.ndarray, splits: np.ndarray, names: list[str], remedy: str
) -> None:
    """Reject columns that encode the label, or are monotonic in a table sorted by class.

    `remedy` tells the user how to drop a column.
    """
    class_examples = np.zeros(y.max() + 1, int)
    class_examples[y] = np.arange(len(y))
    rows = np.flatnonzero(splits == splits.min())
    is_sorted = np.count_nonzero(np.diff(y[rows])) < len(class_examples)
    probe = rows[:: len(rows) // _PROBE_ROWS + 1]
    probe_x = x[probe].astype(np.float64)
    indicators: dict[int, str] = {}  # By class, a column that is nonzero only in that class.
    for index in np.flatnonzero((probe_x == x[class_examples[y[probe]]]).all(axis=0)):
        by_class = x[class_examples, index]
        is_code = len(np.unique(by_class)) == len(class_examples)
        if (is_code or np.count_nonzero(by_class) == 1) and (x[:, index] == by_class[y]).all():
            if is_code:
                raise InputError(
                    f"the column {names[index]!r} has one value for each class, and so is the "
                    f"label again; drop it {remedy}"
                )
            indicators[np.flatnonzero(by_class)[0]] = names[index]
    if len(indicators) >= len(class_examples) - 1:  # One-hot encodings often omit one class.
        listed = ", ".join(map(repr, indicators.values()))
        raise InputError(f"the columns {listed} are the label, one-hot encoded; drop them {remedy}")
    for index in np.flatnonzero(_is_monotonic(probe_x)) if is_sorted else ():
        column = x[rows, index].astype(np.float64)
        if _is_monotonic(column) and np.count_nonzero(np.diff(column)) >= _MIN_ROWS:
            raise InputError(
                f"the column {names[index]!r} is in order, as the classes are, so it gives them "
                f"away; drop it {remedy}, or shuffle the rows if it is a real feature"
            )


def _is_monotonic(values: np.ndarray) -> np.ndarray | np.bool_:
    steps = np.diff(values, axis=0)
    return (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)


def first_occurrences(x: np.ndarray) -> np.ndarray:
    """For each sample, the index of the first equal sample: its own, unless it is a duplicate."""
    rows, groups = x.reshape(len(x), -1), np.arange(len(x))
    step = _BLOCK_VALUES // rows.shape[1] + 1
    hashes = np.concatenate([_hashes(rows[i : i + step]) for i in range(0, len(x), step)])
    ordered = np.sort(hashes)
    colliding = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    _, first, group = np.unique(hashes[colliding], return_index=True, return_inverse=True)
    for start in range(0, len(colliding), step):
        block = slice(start, start + step)
        later, earlier = colliding[block], colliding[first[group[block]]]
        are_equal = (rows[later] == rows[earlier]).all(axis=1)
        groups[later[are_equal]] = earlier[are_equal]
    return groups


def _hashes(rows: np.ndarray) -> np.ndarray:
    """A weighted sum of each row's bits. Adding 0 turns -0.0 into 0.0."""
    words = (rows + 0 if rows.dtype.kind == "f" else rows).view(f"u{rows.itemsize}")
    words = words.astype(np.uint64)
    words ^= words >> np.uint64(32)  # Round numbers differ only in their high bits.
    return np.einsum("ij,j->i", words, _weights(rows.shape[1]))


@lru_cache(maxsize=1)
def _weights(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(1 << 64, size=count, dtype=np.uint64) | np.uint64(1)
