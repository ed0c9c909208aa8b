"""From a path to a dataset: chooses the reader, and divides what it finds."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.own.arrays import read_arrays
from dendsom_avalanche.data.own.folders import read_images
from dendsom_avalanche.data.own.found import SPLITS, Found, Reading, check_bytes, visible
from dendsom_avalanche.data.own.parquet import read_parquet
from dendsom_avalanche.data.own.text import read_text
from dendsom_avalanche.errors import InputError

_WHOLE = re.compile(r"[+-]?[0-9]{1,18}([.,]0|\.[0-9]+e\+0[0-9])?")  # The last is np.savetxt's.
_FEW_ROWS = 20
_LARGE_VALUE = 50
_MISSING = ("na", "n/a", "#n/a", "nan", "null", "none", "?", "-")
_READERS = {".npz": read_arrays, ".parquet": read_parquet, ".pq": read_parquet} | dict.fromkeys(
    [".csv", ".tsv", ".tab", ".txt"], read_text
)


def read_dataset(path: Path, reading: Reading = Reading()) -> Dataset:
    found = _read_folder(path, reading) if path.is_dir() else _read_file(path, reading)
    try:
        labels = _as_labels(found.labels)
        dataset = _divide(found, labels)
        _refuse_leaks(found, labels)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if found.x.dtype != np.uint8 and (most := max(found.x.max(), -found.x.min())) > _LARGE_VALUE:
        found.remarks.append(
            f"Its values reach {most:g} and are not scaled. That may cost accuracy."
        )
    dataset.remarks = [_summary(dataset), *found.remarks]
    return dataset


def _read_file(path: Path, reading: Reading) -> Found:
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path} is not a folder, and does not end in {', '.join(_READERS)}")
    return _READERS[path.suffix.lower()](path, reading)


def _read_folder(folder: Path, reading: Reading) -> Found:
    """Files such as train.csv and test.csv, or else images. A .txt there is a list of images."""
    files = [
        path
        for path in visible(folder)
        if path.stem.lower() in SPLITS and path.suffix.lower() in _READERS.keys() - {".txt"}
    ]
    if not files:
        return read_images(folder, reading)
    splits = [SPLITS[path.stem.lower()] for path in files]
    if len(set(splits)) < len(splits):
        names = ", ".join(path.name for path in files)
        raise InputError(f"{folder} has more than one file for a split ({names}); keep one")
    check_bytes(folder, sum(path.stat().st_size for path in files))
    first, *_ = parts = [_read_file(path, reading) for path in files]
    for path, part in zip(files, parts, strict=True):
        if part.splits is not None:
            raise InputError(f"{path} has splits of its own; name it alone")
        if sorted(part.columns) != sorted(first.columns) or _form(part) != _form(first):
            odd = sorted(set(part.columns) ^ set(first.columns))[:5] or (_form(part), _form(first))
            raise InputError(f"the features of {path} and {files[0].name} differ: {odd}")
        if part.columns != first.columns:
            part.x = part.x[:, np.argsort(part.columns)[np.argsort(np.argsort(first.columns))]]
    return Found(
        x=np.concatenate([part.x for part in parts]),
        labels=np.concatenate([np.asarray(part.labels, str) for part in parts]),
        splits=np.repeat(splits, [len(part.x) for part in parts]),
        columns=first.columns,
        remarks=list(dict.fromkeys(remark for part in parts for remark in part.remarks)),
    )


def _form(found: Found) -> tuple[Any, ...]:
    return found.x.shape[1:], "uint8" if found.x.dtype == np.uint8 else "float"


def _as_labels(values: Any) -> np.ndarray:
    """Whole numbers if all are written as such, so that 2 comes before 10, and otherwise text."""
    if not len(values):
        raise InputError("it has no samples")
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu" and values.max() < 2**63:
        return values.astype(np.int64)
    spelt, which = np.unique(np.asarray(values, str), return_inverse=True)
    texts = [normalize("NFC", " ".join(text.split())) for text in spelt]
    words = [at for at, text in enumerate(texts) if not _WHOLE.fullmatch(text)]
    if not words:
        numbers = [Decimal(text.replace(",", ".")) for text in texts]
        if all(number == int(number) for number in numbers):
            return np.array(list(map(int, numbers)))[which]
    elif len(words) < len(texts) and all(texts[at].lower() in _MISSING for at in words):
        sample = np.isin(which, words).argmax()
        raise InputError(f"the label of sample {sample + 1} is missing: {texts[which[sample]]!r}")
    spellings: dict[str, str] = {}
    for text in texts:
        # The letters a and A may well be two classes.
        gist = normalize("NFKC", text).casefold().rstrip(".") if len(text) > 1 else f" {text}"
        if (twin := spellings.setdefault(gist, text)) != text:
            raise InputError(
                f"the labels {twin!r} and {text!r} may be one class; spell them alike, or "
                "rename one"
            )
    return np.array(texts)[which]


def _divide(found: Found, labels: np.ndarray) -> Dataset:
    classes = np.unique(labels).tolist()
    if len(classes) < 2:
        raise InputError(f"all samples are of one class, {classes[0]!r}")
    if len(classes) > len(labels) / 2:
        raise InputError(
            f"{len(labels):,} samples have {len(classes):,} labels, such as {classes[0]!r}; "
            "these are no classes to learn"
        )
    splits = np.asarray(["train"] if found.splits is None else found.splits)
    train, validation, test = (splits == name for name in ("train", "validation", "test"))
    if not train.any():
        raise InputError("it has no training samples")
    if train.all():
        found.remarks.append("It has no test split, so a fixed fifth of each class is held out.")
        return Dataset.from_samples(found.x, labels)
    if not test.any():
        test = validation
        found.remarks.append("It has no test split, so its validation samples are the test.")
    elif validation.any():
        found.remarks.append(f"Its {validation.sum():,} validation samples are not used.")
    return Dataset(_chosen(found.x, train), labels[train], _chosen(found.x, test), labels[test])


def _chosen(x: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Without a copy, if the rows lie together."""
    rows = np.flatnonzero(mask)
    return x[rows[0] : rows[-1] + 1] if len(rows) and rows[-1] - rows[0] < len(rows) else x[mask]


def _refuse_leaks(found: Found, labels: np.ndarray) -> None:
    """Whatever its name, a column must not be the label again, or count the rows."""
    classes, first, which = np.unique(labels, return_index=True, return_inverse=True)
    for name, values in zip(found.columns, found.x.T, strict=False):
        by_class, start = values[first], values[:_FEW_ROWS]
        if len(start) == _FEW_ROWS and (np.diff(start) == 1).all():
            fault = "counts the rows, which gives the class away if they are sorted"
        elif (
            (start == by_class[which[:_FEW_ROWS]]).all()
            and len(np.unique(by_class)) == len(classes)
            and (values == by_class[which]).all()
        ):
            fault = "has one value for each class, and so is the label again"
        else:
            continue
        raise InputError(f"the column {name!r} {fault}; drop it with --ignore-column")


def _summary(dataset: Dataset) -> str:
    classes, shape = list(map(str, dataset.classes)), "x".join(map(str, dataset.train_x.shape[1:]))
    return (
        f"{len(dataset.train_y):,} training and {len(dataset.test_y):,} test samples of {shape} "
        f"values, in {len(classes):,} classes: {', '.join(classes[:10])}"
        + (", ..." if len(classes) > 10 else ".")
    )
