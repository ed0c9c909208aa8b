"""The hit matrix: how often each unit won for each class, and the PMI computed from it."""

import numpy as np

from dendsom_avalanche.kernels.cpu.hits import count_hits, sum_pmi
from dendsom_avalanche.learners.type_aliases import State


class HitMatrix:
    """The counts of one task: `counts[field, unit, k]` belongs to the class `classes[k]`."""

    def __init__(self, fields: int, units: int, label_dtype: np.dtype) -> None:
        self.classes = np.empty(0, label_dtype)
        self.counts = np.zeros((fields, units, 0), np.uint32)
        self._tables: dict[float, np.ndarray] = {}

    def __getstate__(self) -> State:
        return vars(self) | {"_tables": {}}

    def __setstate__(self, state: State) -> None:
        # Copied, because joblib may load the array as a read-only memory map.
        vars(self).update(state, counts=np.array(state["counts"]))

    def count(self, winners: np.ndarray, labels: np.ndarray) -> None:
        """Count winners of shape (n_samples, n_fields). The labels may include new classes."""
        self._add_classes(labels)
        count_hits(self.counts, _by_field(winners), np.searchsorted(self.classes, labels))

    def merge(self, other: HitMatrix) -> None:
        self._add_classes(other.classes)
        self.counts[..., np.searchsorted(self.classes, other.classes)] += other.counts

    def pmi(self, winners: np.ndarray, smoothing: float) -> np.ndarray:
        """Return the sum over fields of ln(P(class | winner) / P(class)), by sample and class."""
        if smoothing not in self._tables:
            self._tables = {smoothing: self._table(smoothing)}
        totals = np.zeros((len(winners), len(self.classes)))
        sum_pmi(self._tables[smoothing], _by_field(winners), totals)
        return totals

    def _table(self, smoothing: float) -> np.ndarray:
        table = self.counts + smoothing
        prior = table.sum(axis=(0, 1)) / table.sum()
        wins = table.sum(axis=2, keepdims=True)
        table /= np.where(wins > 0, wins, 1)
        table /= prior
        with np.errstate(divide="ignore"):  # Without smoothing, a zero count gives -inf.
            return np.log(table, out=table)

    def _add_classes(self, labels: np.ndarray) -> None:
        self._tables = {}
        classes = np.union1d(self.classes, labels)
        if len(classes) > len(self.classes):
            counts = np.zeros((*self.counts.shape[:2], len(classes)), np.uint32)
            counts[..., np.searchsorted(classes, self.classes)] = self.counts
            self.classes, self.counts = classes, counts


def _by_field(winners: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(winners.T)
