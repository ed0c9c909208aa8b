"""The streams on which clusterers are trained and evaluated."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.data.stream import Part, Stream
from dendsom_avalanche.errors import InputError

REGIMES = ("regular", "batch", "drift")
RECOVERY_SAMPLES = 100
"""Under drift, a new class is first evaluated after this many of its samples."""

_MAX_SPARSE_DENSITY = 0.25


def regime_stream(
    dataset: Dataset, regime: str, random: np.random.Generator, *, epochs: int, batches: int
) -> Stream:
    """Cut all samples into groups: one ("regular"), random ones ("batch"), or classes ("drift").

    Training shuffles `epochs` copies of a group together, and testing uses the same group. Labels
    are used only for evaluation.
    """
    samples = _all_samples(dataset)
    if regime == "regular":
        groups = [samples]
    elif regime == "batch":
        if batches > len(samples):
            raise InputError(f"cannot cut {len(samples)} samples into {batches} batches")
        order = random.permutation(len(samples))
        groups = [samples[indices] for indices in np.array_split(order, batches)]
    else:
        groups = [samples[samples.y == label] for label in random.permutation(len(dataset.classes))]
    train = [group[random.permutation(epochs * len(group)) % len(group)] for group in groups]
    return Stream(train, groups)


@lru_cache(maxsize=1)  # One object for all seeds, so pairwise distances are computed once.
def _all_samples(dataset: Dataset) -> Part:
    y = np.concatenate([dataset.train_y, dataset.test_y])
    x = as_floats(np.concatenate([dataset.train_x, dataset.test_x]).reshape(len(y), -1))
    mostly_zero = np.count_nonzero(x) < _MAX_SPARSE_DENSITY * x.size
    return Part(sparse.csr_array(x) if mostly_zero else x, y, np.zeros_like(y))
