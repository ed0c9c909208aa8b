"""What the readers of all formats share."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from dendsom_avalanche.files import check_size

MOST_BYTES = 1 << 33
TRAIN, VALIDATION, TEST = range(3)
SPLITS = {
    **dict.fromkeys(["train", "training"], TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev"], VALIDATION),
    **dict.fromkeys(["test", "testing"], TEST),
}


class ReadOptions(NamedTuple):
    """The options of `dendsom run` that apply to the user's own files."""

    label_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    image_size: int | None = None
    encoding: str | None = None
    scale: Literal["auto", "none"] = "auto"


class Labels(NamedTuple):
    """Sample i has the label `values[indices[i]]`. Values may repeat."""

    values: np.ndarray
    indices: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray | list[str]) -> "Labels":
        return cls(*np.unique(labels, return_inverse=True))


@dataclass
class RawData:
    """All samples of a file or folder, with their values as stored."""

    x: np.ndarray
    labels: Labels
    splits: np.ndarray | None = None
    """`TRAIN`, `VALIDATION` or `TEST` for each sample, if the data comes divided."""
    columns: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """These are published with the results, so they hold no paths."""
    full_scale: int | None = None
    """The value of white, if the samples come from image files."""


def split_in(name: str) -> tuple[int | None, str]:
    """The split that a word of a name stands for, as in x_train, and the rest of the name."""
    words = re.split("[ _-]", name.lower())
    split = next((SPLITS[word] for word in words if word in SPLITS), None)
    return split, "_".join(word for word in words if word not in SPLITS)


def check_bytes(path: object, size: int) -> None:
    check_size(path, size, MOST_BYTES)


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without those that systems and editors leave behind."""
    return sorted(
        (path for path in folder.iterdir() if is_visible(path.name)), key=lambda p: p.name
    )


def is_visible(name: str) -> bool:
    leftovers = "__macosx", "thumbs.db", "desktop.ini", "@eadir"
    return not name.startswith((".", "~$")) and name.lower() not in leftovers
