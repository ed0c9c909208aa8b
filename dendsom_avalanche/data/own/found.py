"""What the readers of all formats share."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dendsom_avalanche.files import check_size

MOST_BYTES = 1 << 33
LARGEST_VALUE = 3e38  # That float32 holds.
SPLITS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}


class Reading(NamedTuple):
    """What a user can say about files that do not speak for themselves."""

    label_column: str | None = None
    ignore_columns: tuple[str, ...] = ()
    image_size: int | None = None


@dataclass
class Found:
    """All samples of a file or folder."""

    x: np.ndarray
    labels: Any
    splits: Any = None
    """One of the values of `SPLITS` for each sample, if they are divided."""
    columns: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def split_in(name: str) -> tuple[str | None, str]:
    """The split that a word of a name stands for, as in x_train, and the rest of the name."""
    words = re.split("[ _-]", name.lower())
    split = next((SPLITS[word] for word in words if word in SPLITS), None)
    return split, "_".join(word for word in words if word not in SPLITS)


def check_bytes(path: Path, size: int) -> None:
    check_size(path, size, MOST_BYTES)


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without those that systems and editors leave behind."""
    return sorted(
        (
            path
            for path in folder.iterdir()
            if not path.name.startswith((".", "~$"))
            and path.name.lower() not in ("__macosx", "thumbs.db", "desktop.ini", "@eadir")
        ),
        key=lambda path: path.name,
    )
