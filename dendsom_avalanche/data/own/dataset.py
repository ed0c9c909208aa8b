"""Reads a path into a dataset: checks for leaks, splits the samples and scales them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dendsom_avalanche import disk
from dendsom_avalanche.data.dataset import (
    TEST_ONE_IN,
    VALIDATION_ONE_IN,
    Dataset,
    hold_out,
    strata_of,
)
from dendsom_avalanche.data.own.labels import encode, encode_labels
from dendsom_avalanche.data.own.leaks import check_leaks, first_occurrences, identifier_columns
from dendsom_avalanche.data.own.raw import TEST, TRAIN, VALIDATION, Labels, RawData, ReadOptions
from dendsom_avalanche.data.own.scaling import fit_scaling
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.preprocessing import Preprocessing

_MAX_UNSCALED = 1e9  # The kernels reject larger values.


def read_dataset(path: Path, options: ReadOptions = ReadOptions()) -> Dataset:
    from dendsom_avalanche.data.own.sources import read_raw  # Arrow is slow to import.

    raw = read_raw(path, options)
    try:
        return _make_dataset(raw, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


@dataclass(eq=False, repr=False)
class UserDataset(Dataset):
    """Keeps the unscaled samples, so that a validation split is scaled by its own training rows."""

    _x: np.ndarray
    _y: np.ndarray
    _labels: np.ndarray
    """The sorted labels that `_y` indexes."""
    _groups: np.ndarray
    """Equal samples have the same group."""
    _train_mask: np.ndarray
    _test_mask: np.ndarray
    _feature_selection: Preprocessing
    """The preprocessing before any scaling is fitted."""
    _domains: Labels | None
    """The sorted domains, and each sample's index into them."""
    scaling: str

    def __post_init__(self) -> None:
        train_y, test_y = self._y[self._train_mask], self._y[self._test_mask]
        if missing := self._labels[np.bincount(train_y, minlength=len(self._labels)) == 0].tolist():
            raise InputError(f"class {missing[0]!r} has no training samples")
        if not len(test_y):
            raise InputError("no class has two different samples, so none can be held out")
        train_x, test_x = _take(self._x, self._train_mask), _take(self._x, self._test_mask)
        fitted = self._feature_selection
        if self.scaling == "auto":
            fitted = fit_scaling(fitted, train_x)
        train_x = fitted._replace(limits=None).scaled(train_x)  # Training values need no clipping.
        domains = None
        if self._domains:
            names = self._domains.values[self._domains.indices]
            domains = names[self._train_mask], names[self._test_mask]
        super().__init__(train_x, train_y, fitted.scaled(test_x), test_y, domains=domains)
        self.classes, self.preprocessing = self._labels, fitted

    def for_validation(self) -> Dataset:
        train, held_out = self._train_mask, np.zeros(len(self._y), bool)
        strata = strata_of(self._y, self._domains.indices if self._domains else None)
        held_out[train] = hold_out(strata[train], VALIDATION_ONE_IN, self._groups[train])
        dataset = replace(self, _train_mask=train & ~held_out, _test_mask=held_out)
        dataset.remarks, dataset.test_name = self.remarks, "validation"
        return dataset

    def __getstate__(self) -> dict[str, Any]:
        """Workers need only the scaled samples."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _make_dataset(raw: RawData, options: ReadOptions) -> Dataset:
    classes, y = encode_labels(raw.labels)
    domains = raw.domains and Labels(*encode(raw.domains, "domain"))
    splits = np.full(len(y), TRAIN) if raw.splits is None else raw.splits
    train, validation, test = (splits == split for split in (TRAIN, VALIDATION, TEST))
    if not train.any():
        raise InputError("it has no training samples")
    x, preprocessing = _select_features(raw, y, splits)
    groups, remarks = first_occurrences(x), raw.remarks
    if np.ptp(groups[train]) == 0:
        raise InputError("all its training samples are the same, so there is nothing to learn")
    if train.all():
        remarks.append("It has no test split, so a fixed fifth of each class is held out.")
        test = hold_out(strata_of(y, domains.indices if domains else None), TEST_ONE_IN, groups)
        train = ~test
        if duplicates := np.count_nonzero(groups != np.arange(len(y))):
            remarks.append(
                f"{duplicates:,} samples repeat others, and stay on their side of the split."
            )
    else:
        if not test.any():
            test = validation
            remarks.append("It has no test split, so its validation samples are the test.")
        elif validation.any():
            remarks.append(f"Its {validation.sum():,} validation samples are not used.")
        if duplicates := np.count_nonzero(np.isin(groups[test], groups[train])):
            remarks.append(
                f"{duplicates:,} of its {test.sum():,} test samples repeat training samples."
            )
    scale = "none" if raw.inputs else options.scale
    if scale == "none":
        preprocessing = _without_scaling(raw, x, preprocessing)
    dataset = UserDataset(x, y, classes, groups, train, test, preprocessing, domains, scale)
    dataset.remarks = remarks
    if raw.inputs:
        dataset.set_inputs(raw.inputs)
    return dataset


def _select_features(
    raw: RawData, y: np.ndarray, splits: np.ndarray
) -> tuple[np.ndarray, Preprocessing]:
    """Drop identifier columns. Return the samples, and the preprocessing that drops them."""
    x, preprocessing = raw.x, Preprocessing(raw.x.shape[1:], raw.columns if raw.has_header else [])
    if x.ndim > 2 or raw.inputs:
        return x, preprocessing
    names = np.array(raw.columns or np.arange(1, x.shape[1] + 1).astype(str))
    if identifiers := identifier_columns(x, splits):
        listed = ", ".join(names[identifiers])
        if len(identifiers) == len(names):
            raise InputError(f"it has no features but columns that number the rows: {listed}")
        raw.remarks.append(f"Columns that number the rows are left out: {listed}.")
        kept = np.delete(np.arange(len(names)), identifiers)
        x = disk.map_blocks(lambda rows: rows[:, kept], x)
        names, preprocessing = names[kept], preprocessing._replace(kept=kept)
    remedy = "with --ignore-column" if raw.columns else "from the array"
    check_leaks(x, y, splits, names.tolist(), remedy)
    return x, preprocessing


def _without_scaling(raw: RawData, x: np.ndarray, preprocessing: Preprocessing) -> Preprocessing:
    if x.dtype == np.uint16 and raw.max_pixel:  # Divide by white, as uint8 is by 255.
        return preprocessing._replace(offset=np.array(0.0), scale=np.array(float(raw.max_pixel)))
    if (largest := max(float(x.max()), -float(x.min()))) > _MAX_UNSCALED:
        raise InputError(f"its values reach {largest:g}, which is too large with --scale none")
    return preprocessing


def _take(x: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`x[mask]`, as a view if the rows are contiguous."""
    rows = np.flatnonzero(mask)
    if rows[-1] - rows[0] < len(rows):
        return x[rows[0] : rows[-1] + 1]
    is_table = x.ndim == 2 and x.flags.f_contiguous
    return x.T.take(rows, axis=1).T if is_table else disk.take(x, rows)
