"""Loops of the hit matrix. Winners have the shape (fields, samples)."""

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.jit import kernel


@kernel
def count_hits(hits: np.ndarray, winners: np.ndarray, labels: np.ndarray) -> None:
    """Add each sample to `hits[field, winner, label]`."""
    for field in range(len(winners)):
        for sample in range(len(labels)):
            hits[field, uintp(winners[field, sample]), uintp(labels[sample])] += 1


@kernel
def sum_pmi(table: np.ndarray, winners: np.ndarray, totals: np.ndarray) -> None:
    """Add `table[field, winner]` of every field to each sample's row of `totals`."""
    for sample in range(len(totals)):
        for field in range(len(winners)):
            pmi = table[field, uintp(winners[field, sample])]
            for label in range(len(pmi)):
                totals[sample, label] += pmi[label]
