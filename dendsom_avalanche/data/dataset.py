"""Labelled samples, checked once."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.preprocessing import Preprocessing

TEST_SHARE, VALIDATION_SHARE = 5, 6


class Dataset:
    """Training and test samples: images of shape (n, H, W) or (n, C, H, W), or rows of features.

    uint8 values are pixels over 255; others become float32. Labels may be any sortable values.
    `classes` holds them in order, and `train_y` and `test_y` are indices into it.
    """

    remarks: Sequence[str] = ()
    """How it was read. Records keep these, and tables show them."""
    scaling: str | None = None
    preprocessing: Preprocessing | None = None
    """For the user's own files: the `--scale` option, and what makes these samples of theirs."""
    test_name = "test"

    def __init__(self, train_x: Any, train_y: Any, test_x: Any, test_y: Any) -> None:
        self.train_x = _check_samples("training", train_x, train_y)
        self.test_x = _check_samples("test", test_x, test_y)
        train, test = ((x.shape[1:], x.dtype.name) for x in (self.train_x, self.test_x))
        if train != test:
            raise InputError(f"training samples are {train}, but test samples are {test}")
        self.classes, self.train_y = np.unique(train_y, return_inverse=True)
        strangers = np.setdiff1d(test_y, self.classes)
        if len(strangers):
            raise InputError(f"class {strangers.tolist()[0]!r} has no training samples")
        self.test_y = np.searchsorted(self.classes, test_y)

    @classmethod
    def from_samples(cls, x: Any, y: Any, test_share: int = TEST_SHARE) -> "Dataset":
        """Hold out one in `test_share` of each class: always the same samples."""
        x, y = np.asarray(x), np.asarray(y)
        held_out = hold_out(np.unique(y, return_inverse=True)[1], test_share, np.arange(len(y)))
        return cls(x[~held_out], y[~held_out], x[held_out], y[held_out])

    def for_validation(self) -> "Dataset":
        """The training samples alone, with a sixth of them standing in for the test samples."""
        dataset = Dataset.from_samples(self.train_x, self.classes[self.train_y], VALIDATION_SHARE)
        dataset.remarks, dataset.test_name = self.remarks, "validation"
        return dataset

    def summary(self) -> str:
        classes, shape = (
            list(map(str, self.classes[:10])),
            "x".join(map(str, self.train_x.shape[1:])),
        )
        return (
            f"{len(self.train_y):,} training and {len(self.test_y):,} {self.test_name} samples of "
            f"{shape} values, in {len(self.classes):,} classes: {', '.join(classes)}"
            + (", ..." if len(self.classes) > 10 else ".")
        )

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for array in (self.train_x, self.train_y, self.test_x, self.test_y):
            digest.update(f"{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]


def hold_out(y: np.ndarray, share: int, groups: np.ndarray) -> np.ndarray:
    """Mask one in `share` of each class's groups of samples: always the same ones.

    `y` and `groups` are indices from 0. A group counts for the class of its first sample.
    """
    first = np.full(groups.max(initial=0) + 1, len(y))
    np.minimum.at(first, groups, np.arange(len(y)))
    leaders = np.flatnonzero(first[groups] == np.arange(len(y)))
    labels = y[leaders].astype(np.min_scalar_type(y.max(initial=0)))  # Small types sort fastest.
    by_class = np.split(leaders[labels.argsort(kind="stable")], np.bincount(labels).cumsum()[:-1])
    random, held_out = np.random.default_rng(0), np.zeros(len(first), bool)
    for members in by_class:
        held_out[groups[random.permutation(members)[1::share]]] = True
    trained = np.bincount(y, weights=~held_out[groups]) > 0
    held_out[groups[~trained[y]]] = False  # A class whose samples all equal another's.
    return held_out[groups]


def _check_samples(split: str, samples: Any, labels: Any) -> np.ndarray:
    x, y = np.asarray(samples), np.asarray(labels)
    if not 2 <= x.ndim <= 4 or x.size == 0 or x.dtype.kind not in "biuf":
        raise InputError(
            f"{split} samples are {x.dtype} of shape {x.shape}, not numbers of shape "
            "(n, features), (n, H, W) or (n, C, H, W)"
        )
    if y.shape != (len(x),):
        raise InputError(f"there are {len(x)} {split} samples, but labels of shape {y.shape}")
    if x.dtype != np.uint8:
        x = x.astype(np.float32, order="C", copy=False)
    for name, values in (("sample", x), ("label", y)):
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            row = finite.reshape(len(x), -1).all(axis=1).argmin()
            raise InputError(f"{split} {name} {row} contains NaN or infinity")
    return x[:, None] if x.ndim == 3 else x
