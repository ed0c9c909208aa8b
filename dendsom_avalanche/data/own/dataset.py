"""From a path to a dataset: divides the samples without leaks, and scales them."""

from pathlib import Path
from typing import Any

import numpy as np

from dendsom_avalanche.data.dataset import TEST_SHARE, VALIDATION_SHARE, Dataset, hold_out
from dendsom_avalanche.data.own.labels import as_classes
from dendsom_avalanche.data.own.leaks import first_equal, identifier_columns, refuse_leaks
from dendsom_avalanche.data.own.raw import TEST, TRAIN, VALIDATION, RawData, ReadOptions
from dendsom_avalanche.data.own.scaling import fit_scaling
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.preprocessing import Preprocessing

_LARGEST_UNSCALED = 1e9  # The kernels' limit.


def read_dataset(path: Path, options: ReadOptions = ReadOptions()) -> Dataset:
    from dendsom_avalanche.data.own.sources import read_raw  # Arrow takes a while to load.

    raw = read_raw(path, options)
    try:
        return _divide(raw, options.scale == "auto")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


class UserDataset(Dataset):
    """Keeps the unscaled samples, so that a validation split is scaled by its own training rows.

    `train` and `test` are masks of the samples. `originals` is from `first_equal`.
    """

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        classes: np.ndarray,
        originals: np.ndarray,
        masks: tuple[np.ndarray, np.ndarray],
        preprocessing: Preprocessing,
        scaled: bool,
    ) -> None:
        train, test = masks
        if len(missing := np.flatnonzero(np.bincount(y[train], minlength=len(classes)) == 0)):
            raise InputError(f"class {classes[missing].tolist()[0]!r} has no training samples")
        if not test.any():
            raise InputError("no class has two different samples, so none can be held out")
        self._unscaled = x, y, originals, train, preprocessing, scaled
        train_x, test_x = _rows(x, train), _rows(x, test)
        self.preprocessing = fit_scaling(preprocessing, train_x) if scaled else preprocessing
        self.scaling = "auto" if scaled else "none"
        train_x = self.preprocessing._replace(limits=None).scaled(train_x)  # It is within them.
        super().__init__(train_x, y[train], self.preprocessing.scaled(test_x), y[test])
        self.classes = classes

    def for_validation(self) -> Dataset:
        x, y, originals, rows, *scaling = self._unscaled
        held_out = np.zeros(len(y), bool)
        held_out[rows] = hold_out(y[rows], VALIDATION_SHARE, originals[rows])
        masks = rows & ~held_out, held_out
        dataset = UserDataset(x, y, self.classes, originals, masks, *scaling)  # type: ignore[arg-type]
        dataset.remarks, dataset.test_name = self.remarks, "validation"
        return dataset

    def __getstate__(self) -> dict[str, Any]:
        """Workers need only the scaled samples."""
        return vars(self) | {"_unscaled": None}


def _divide(raw: RawData, scaled: bool) -> Dataset:
    classes, y = as_classes(raw.labels)
    splits = np.full(len(y), TRAIN) if raw.splits is None else raw.splits
    train, validation, test = (splits == split for split in (TRAIN, VALIDATION, TEST))
    if not train.any():
        raise InputError("it has no training samples")
    x, preprocessing = _features(raw, y, splits)
    originals, remarks = first_equal(x), raw.remarks
    if np.ptp(originals[train]) == 0:
        raise InputError("all its training samples are the same, so there is nothing to learn")
    if train.all():
        remarks.append("It has no test split, so a fixed fifth of each class is held out.")
        test = hold_out(y, TEST_SHARE, originals)
        train = ~test
        if repeats := np.count_nonzero(originals != np.arange(len(y))):
            remarks.append(
                f"{repeats:,} samples repeat others, and stay on their side of the split."
            )
    else:
        if not test.any():
            test = validation
            remarks.append("It has no test split, so its validation samples are the test.")
        elif validation.any():
            remarks.append(f"Its {validation.sum():,} validation samples are not used.")
        if repeats := np.count_nonzero(np.isin(originals[test], originals[train])):
            remarks.append(
                f"{repeats:,} of its {test.sum():,} test samples repeat training samples."
            )
    if not scaled:
        preprocessing = _without_scaling(raw, x, preprocessing)
    dataset = UserDataset(x, y, classes, originals, (train, test), preprocessing, scaled)
    dataset.remarks = remarks
    return dataset


def _features(raw: RawData, y: np.ndarray, splits: np.ndarray) -> tuple[np.ndarray, Preprocessing]:
    """The samples without columns that number them, and the selection that makes them so."""
    x, preprocessing = raw.x, Preprocessing(raw.x.shape[1:], raw.columns)
    if x.ndim > 2:
        return x, preprocessing
    names = np.array(raw.columns or np.arange(1, x.shape[1] + 1).astype(str))
    if identifiers := identifier_columns(x, splits):
        listed = ", ".join(names[identifiers])
        if len(identifiers) == len(names):
            raise InputError(f"it has no features but columns that number the rows: {listed}")
        raw.remarks.append(f"Columns that number the rows are left out: {listed}.")
        kept = np.delete(np.arange(len(names)), identifiers)
        x, names, preprocessing = x[:, kept], names[kept], preprocessing._replace(kept=kept)
    refuse_leaks(x, y, splits, names.tolist())
    return x, preprocessing


def _without_scaling(raw: RawData, x: np.ndarray, preprocessing: Preprocessing) -> Preprocessing:
    if x.dtype == np.uint16 and raw.full_scale:  # As bytes are over 255.
        return preprocessing._replace(offset=np.array(0.0), scale=np.array(float(raw.full_scale)))
    if (most := max(float(x.max()), -float(x.min()))) > _LARGEST_UNSCALED:
        raise InputError(f"its values reach {most:g}, which is too large with --scale none")
    return preprocessing


def _rows(x: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Without a copy, if the rows lie together."""
    rows = np.flatnonzero(mask)
    if rows[-1] - rows[0] < len(rows):
        return x[rows[0] : rows[-1] + 1]
    return x.T.take(rows, axis=1).T if x.ndim == 2 and x.flags.f_contiguous else x[rows]
