"""A validated dataset with a training and a test split."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dendsom_avalanche import disk
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.preprocessing import Preprocessing

TEST_ONE_IN, VALIDATION_ONE_IN = 5, 6


class Domains(NamedTuple):
    """The sorted names of a dataset's domains, and each sample's index into them."""

    names: np.ndarray
    train: np.ndarray
    test: np.ndarray


class Dataset:
    """Labelled training and test samples: images, or rows of features.

    Parameters
    ----------
    train_x, test_x : array-like of shape (n, features), (n, H, W) or (n, C, H, W)
        Finite numbers. uint8 values are pixels, which methods receive divided by 255. Other types
        are converted to float32. An array that is mapped from a file stays there.
    train_y, test_y : array-like of shape (n,)
        Labels of any sortable type. Every test label must occur in `train_y`.
    domains : pair of array-like of shape (n,), optional
        The domain of each training sample, and of each test sample, for `--protocol domains`.

    Attributes
    ----------
    train_x, test_x : ndarray of shape (n, features) or (n, C, H, W)
        The samples, as uint8 or float32.
    train_y, test_y : ndarray of int, of shape (n,)
        Indices into `classes`.
    classes : ndarray of shape (n_classes,)
        The sorted original labels.
    domains : Domains or None
    fingerprint : str
        A hash of the samples, their label indices and their domains.
    remarks : sequence of str, default=()
        Notes on how the data was read. Records store them, and tables show them.
    scaling : {"auto", "none"} or None, default=None
        The `--scale` option, if the data comes from the user's own files.
    preprocessing : Preprocessing or None, default=None
        The feature selection and scaling that were applied to the user's own files.
    features : str or None, default=None
        The name of the encoder, if the samples are its features.
    test_name : {"test", "validation"}, default="test"
        The name of the held-out split in messages.

    Raises
    ------
    InputError
        If shapes or types do not match, a value is not finite, or a test label is unknown.
    """

    remarks: Sequence[str] = ()
    scaling: str | None = None
    preprocessing: Preprocessing | None = None
    features: str | None = None
    features_key = ""  # The cache's key, which covers the code that computed the features.
    test_name = "test"
    inputs: Inputs | None = None  # On the way to features: what the samples are digests of.

    def __init__(
        self,
        train_x: ArrayLike,
        train_y: ArrayLike,
        test_x: ArrayLike,
        test_y: ArrayLike,
        *,
        domains: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        self.train_x = _check_samples("training", train_x, train_y)
        self.test_x = _check_samples("test", test_x, test_y)
        train, test = ((x.shape[1:], x.dtype.name) for x in (self.train_x, self.test_x))
        if train != test:
            raise InputError(f"training samples are {train}, but test samples are {test}")
        self.classes, self.train_y = np.unique(train_y, return_inverse=True)
        if unseen := np.setdiff1d(test_y, self.classes).tolist():
            raise InputError(f"class {unseen[0]!r} has no training samples")
        self.test_y = np.searchsorted(self.classes, test_y)
        self.domains = domains and _encode_domains(*domains, [len(self.train_y), len(self.test_y)])

    @classmethod
    def from_samples(cls, x: ArrayLike, y: ArrayLike, one_in: int = TEST_ONE_IN) -> Dataset:
        """Make a dataset by a stratified split that is the same on every call.

        Parameters
        ----------
        x : array-like of shape (n, features), (n, H, W) or (n, C, H, W)
            The samples.
        y : array-like of shape (n,)
            Their labels.
        one_in : int, default=5
            One in this many samples of each class is held out for testing.

        Returns
        -------
        Dataset
        """
        x, y = np.asarray(x), np.asarray(y)
        held_out = hold_out(np.unique(y, return_inverse=True)[1], one_in, np.arange(len(y)))
        return cls(*_divide(x, y, held_out))

    def for_validation(self) -> Dataset:
        """Return the training samples as a dataset, with a sixth held out for validation."""
        x, y, domains = self.train_x, self.classes[self.train_y], self.domains
        strata = strata_of(self.train_y, domains.train if domains else None)
        test = hold_out(strata, VALIDATION_ONE_IN, np.arange(len(y)))
        names = domains and (
            domains.names[domains.train[~test]],
            domains.names[domains.train[test]],
        )
        dataset = Dataset(*_divide(x, y, test), domains=names)
        dataset.remarks, dataset.test_name = self.remarks, "validation"
        return dataset

    def with_samples(self, train_x: np.ndarray, test_x: np.ndarray) -> Dataset:
        """Return a dataset with these labels, domains and remarks, and other samples."""
        train_y, test_y = self.classes[self.train_y], self.classes[self.test_y]
        dataset = Dataset(train_x, train_y, test_x, test_y)
        dataset.domains, dataset.remarks = self.domains, self.remarks
        dataset.test_name = self.test_name
        return dataset

    def set_inputs(self, inputs: Inputs) -> None:
        """Say what the samples are digests of. Inputs that are in neither split are dropped."""
        self.inputs = inputs.distinct(np.concatenate([self.train_x, self.test_x]))

    def summary(self) -> str:
        """Return the sizes, the sample shape and the first ten classes as one sentence."""
        shape = "x".join(map(str, self.train_x.shape[1:]))
        classes = ", ".join(map(str, self.classes[:10]))
        return (
            f"{len(self.train_y):,} training and {len(self.test_y):,} {self.test_name} samples of "
            f"{shape} values, in {len(self.classes):,} classes: {classes}"
            + (", ..." if len(self.classes) > 10 else ".")
        )

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        domains = (self.domains.train, self.domains.test) if self.domains else ()
        for array in (self.train_x, self.train_y, self.test_x, self.test_y, *domains):
            digest.update(f"{array.dtype}{array.shape}".encode())
            for rows in disk.blocks(array):
                digest.update(np.ascontiguousarray(array[rows]).data)
        return digest.hexdigest()[:16]


def _divide(
    x: np.ndarray, y: np.ndarray, test: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    train_rows, test_rows = np.flatnonzero(~test), np.flatnonzero(test)
    return disk.take(x, train_rows), y[train_rows], disk.take(x, test_rows), y[test_rows]


def strata_of(y: np.ndarray, domains: np.ndarray | None) -> np.ndarray:
    """Number each pair of class and domain, so that a split keeps the shares of both."""
    return y if domains is None else np.unique(domains * (y.max() + 1) + y, return_inverse=True)[1]


def _encode_domains(train: ArrayLike, test: ArrayLike, sizes: list[int]) -> Domains:
    if [np.shape(train), np.shape(test)] != [(size,) for size in sizes]:
        raise InputError(f"there must be {sizes[0]} training and {sizes[1]} test domains")
    names, indices = np.unique(np.concatenate([train, test]), return_inverse=True)
    if len(names) < 2:
        raise InputError(f"all samples are of one domain, {names.tolist()[0]!r}")
    return Domains(names, *np.split(indices, sizes[:1]))


def hold_out(y: np.ndarray, one_in: int, groups: np.ndarray) -> np.ndarray:
    """Return the test mask of a deterministic split, stratified by `y`, that keeps groups whole.

    `y` and `groups` are indices from 0. A group has the class of its first sample.
    """
    first = np.full(groups.max(initial=0) + 1, len(y))
    np.minimum.at(first, groups, np.arange(len(y)))
    representatives = np.flatnonzero(first[groups] == np.arange(len(y)))
    labels = y[representatives].astype(np.min_scalar_type(y.max(initial=0)))  # To sort faster.
    ends = np.bincount(labels).cumsum()
    by_class = np.split(representatives[labels.argsort(kind="stable")], ends[:-1])
    random, held_out = np.random.default_rng(0), np.zeros(len(first), bool)
    for members in by_class:
        held_out[groups[random.permutation(members)[1::one_in]]] = True
    in_training = np.bincount(y, weights=~held_out[groups]) > 0
    held_out[groups[~in_training[y]]] = False  # Every class keeps some training samples.
    return held_out[groups]


def _check_samples(split: str, samples: ArrayLike, labels: ArrayLike) -> np.ndarray:
    x, y = np.asarray(samples), np.asarray(labels)
    if not 2 <= x.ndim <= 4 or x.size == 0 or x.dtype.kind not in "biuf":
        raise InputError(
            f"{split} samples are {x.dtype} of shape {x.shape}, not numbers of shape "
            "(n, features), (n, H, W) or (n, C, H, W)"
        )
    if y.shape != (len(x),):
        raise InputError(f"there are {len(x)} {split} samples, but labels of shape {y.shape}")
    if x.dtype != np.uint8 and not (x.dtype == np.float32 and x.flags.c_contiguous):
        x = disk.map_blocks(lambda rows: rows.astype(np.float32), x)
    for name, values in (("sample", x), ("label", y)):
        if (row := disk.first_non_finite(values)) is not None:
            raise InputError(f"{split} {name} {row} contains NaN or infinity")
    return x[:, None] if x.ndim == 3 else x
