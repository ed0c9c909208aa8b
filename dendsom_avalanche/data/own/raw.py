"""Types and helpers that the readers of all formats share."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from psutil import virtual_memory

from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.files import check_size

MAX_TABLE_BYTES = virtual_memory().total // 2
"""Tables are parsed in memory."""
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
    domain_column: str | None = None
    """A table's column of domains. If domains are wanted at all, the top folders are domains."""
    text_column: str | None = None
    for_encoder: bool = False
    """Whether images and texts are left as `Inputs`, with their digests as the samples."""


class Labels(NamedTuple):
    """Sample i has the label `values[indices[i]]`. Values are strings, and may repeat."""

    values: np.ndarray
    indices: np.ndarray


@dataclass
class RawData:
    """All samples of a file or folder, with their values as stored."""

    x: np.ndarray
    labels: Labels
    splits: np.ndarray | None = None
    """`TRAIN`, `VALIDATION` or `TEST` for each sample, if the data comes divided."""
    domains: Labels | None = None
    columns: list[str] = field(default_factory=list)
    """A table's feature names: without a header, their column numbers. Empty for arrays."""
    has_header: bool = True
    remarks: list[str] = field(default_factory=list)
    """Notes on how the data was read. They are published, so they must not contain paths."""
    max_pixel: int | None = None
    """The value of white, if the samples come from image files."""
    inputs: Inputs | None = None
    """What `x` stands for, if it holds digests."""

    @classmethod
    def of_inputs(cls, inputs: Inputs, labels: Labels) -> RawData:
        return cls(inputs.digests, labels, inputs=inputs)


def parse_split(name: str) -> tuple[int | None, str]:
    """Return the split and the rest of a name: "x_train" gives `(TRAIN, "x")`."""
    words = re.split("[ _-]", name.lower())
    split = next((SPLITS[word] for word in words if word in SPLITS), None)
    return split, "_".join(word for word in words if word not in SPLITS)


def check_bytes(path: object, size: int) -> None:
    hint = ", half of the memory; .npy files and folders of images may be larger"
    check_size(path, size, MAX_TABLE_BYTES, hint)


def visible_entries(folder: Path) -> list[Path]:
    """A folder's sorted entries, without hidden files and those of systems and editors."""
    return [folder / name for name in sorted(p.name for p in folder.iterdir()) if is_visible(name)]


def is_visible(name: str) -> bool:
    system_files = "__macosx", "thumbs.db", "desktop.ini", "@eadir"
    return not name.startswith((".", "~$")) and name.lower() not in system_files
