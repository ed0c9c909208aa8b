"""The streams on which clustering is learnt and judged."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.data.stream import Part, Stream
from dendsom_avalanche.errors import InputError

REGIMES = ("regular", "batch", "drift")
RECOVERY_SAMPLES = 100
"""Under drift, a new class is first judged after this many of its samples."""

_SPARSE_BELOW = 0.25


def regime_stream(
    dataset: Dataset, regime: str, random: np.random.Generator, *, epochs: int, batches: int
) -> Stream:
    """Cut all samples into groups: one ("regular"), random ones ("batch"), or classes ("drift").

    A group is learnt as `epochs` copies shuffled together, and is its own test. Labels only judge.
    """
    pool = _pooled(dataset)
    if regime == "regular":
        groups = [pool]
    elif regime == "batch":
        if batches > len(pool):
            raise InputError(f"cannot cut {len(pool)} samples into {batches} batches")
        groups = [pool[rows] for rows in np.array_split(random.permutation(len(pool)), batches)]
    else:
        groups = [pool[pool.y == label] for label in random.permutation(len(dataset.classes))]
    lessons = [group[random.permutation(epochs * len(group)) % len(group)] for group in groups]
    return Stream(lessons, groups)


@lru_cache(maxsize=1)  # One object for all seeds, so that its distances are found once.
def _pooled(dataset: Dataset) -> Part:
    y = np.concatenate([dataset.train_y, dataset.test_y])
    x = as_floats(np.concatenate([dataset.train_x, dataset.test_x]).reshape(len(y), -1))
    mostly_zero = np.count_nonzero(x) < _SPARSE_BELOW * x.size
    return Part(sparse.csr_array(x) if mostly_zero else x, y, np.zeros_like(y))
