"""Labelled samples, checked once."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dendsom_avalanche.errors import InputError

_VALIDATION_SHARE = 6


class Dataset:
    """Training and test samples: images of shape (n, H, W) or (n, C, H, W), or rows of features.

    uint8 values are pixels over 255; others become float32. Labels may be any sortable values.
    `classes` holds them in order, and `train_y` and `test_y` are indices into it.
    """

    remarks: Sequence[str] = ()
    """What the user should be told about how it was read."""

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
    def from_samples(cls, x: Any, y: Any, test_share: int = 5) -> "Dataset":
        """Hold out one in `test_share` of each class: always the same samples."""
        x, y = np.asarray(x), np.asarray(y)
        random, held_out = np.random.default_rng(0), np.zeros(len(y), bool)
        for label in np.unique(y):
            members = random.permutation(np.flatnonzero(y == label))
            held_out[members[1::test_share]] = True
        return cls(x[~held_out], y[~held_out], x[held_out], y[held_out])

    def for_validation(self) -> "Dataset":
        """The training samples alone, with a sixth of them standing in for the test samples."""
        dataset = Dataset.from_samples(self.train_x, self.classes[self.train_y], _VALIDATION_SHARE)
        dataset.remarks = self.remarks
        return dataset

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for array in (self.train_x, self.train_y, self.test_x, self.test_y):
            digest.update(f"{array.dtype}{array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]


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
        x = x.astype(np.float32, copy=False)
    for name, values in (("sample", x), ("label", y)):
        if values.dtype.kind == "f":
            finite = np.isfinite(values).reshape(len(x), -1).all(axis=1)
            if not finite.all():
                raise InputError(f"{split} {name} {finite.argmin()} contains NaN or infinity")
    return x[:, None] if x.ndim == 3 else x
