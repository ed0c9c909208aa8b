"""Images in a folder for each class, perhaps inside or around folders for training and testing."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dendsom_avalanche.data.own.pictures import Picture, is_picture, stack_pictures
from dendsom_avalanche.data.own.raw import (
    SPLITS,
    TRAIN,
    Labels,
    RawData,
    ReadOptions,
    is_visible,
    split_in,
    visible,
)
from dendsom_avalanche.errors import InputError


class _ClassFolder(NamedTuple):
    path: Path
    label: str
    split: int


def read_images(root: Path, options: ReadOptions) -> RawData:
    root = _unwrapped(root)
    others: list[Path] = []
    remarks = []
    if splits := _split_folders(root):
        classes = list(_below_splits(root, splits, others))
    elif any(map(_has_splits, _folders(root))):
        classes = list(_below_groups(root, others))
        if any(folder.label != folder.path.parent.name for folder in classes):
            remarks.append(f"Its {len(_folders(root))} top folders are pooled, split by split.")
    else:
        classes = list(_classes_in(root, TRAIN, others))
    files: list[Path] = []
    counts = []
    for folder in classes:
        inside = list(_files_below(folder.path))
        if not (pictures := list(filter(is_picture, inside))):
            raise InputError(
                f"the folder of the class {folder.path} has no images that can be read"
            )
        others += [path for path in inside if not is_picture(path)]
        files += pictures
        counts.append(len(pictures))
    if not files:
        raise InputError(f"{root} has neither folders of images, nor a file such as train.csv")
    names = np.array([folder.label for folder in classes])
    labels = Labels(names, np.repeat(np.arange(len(classes)), counts))
    raw = stack_pictures(root, (Picture(str(f), f) for f in files), labels, options.image_size)
    raw.splits = np.repeat([folder.split for folder in classes], counts)
    raw.remarks += remarks
    if others:
        kinds = sorted({"folders" if p.is_dir() else p.suffix or "no suffix" for p in others})
        raw.remarks.append(f"Other entries are left out: {len(others):,} ({', '.join(kinds[:5])}).")
    return raw


def _split_folders(folder: Path) -> dict[Path, int]:
    """Its folders for training and testing. Classes may be called "train" or "test tube" too."""
    folders = _folders(folder)
    splits = {path: split for path in folders if (split := split_in(path.name)[0]) is not None}
    plain_names = {SPLITS.get(path.name.lower()) for path in splits} - {None}
    are_all = len(splits) == len(folders) and len(set(splits.values())) > 1
    return splits if are_all or len(plain_names) > 1 or any(map(_folders, splits)) else {}


def _has_splits(folder: Path) -> bool:
    return bool(_split_folders(folder)) or any(map(_has_splits, _folders(folder)))


def _below_splits(
    folder: Path, splits: dict[Path, int], others: list[Path]
) -> Iterator[_ClassFolder]:
    """SPLIT/CLASS/. What is not used is added to `others`."""
    beside = [path for path in visible(folder) if path not in splits]
    if len(splits) == 1 and (unnamed := [path for path in beside if path.is_dir()]):
        raise InputError(f"{unnamed[0]} may be a class, or the test split; name that one test")
    others += beside
    for path, split in splits.items():
        is_doubled = _folders(path) == [path / path.name]  # As archives unpack.
        yield from _classes_in(path / path.name if is_doubled else path, split, others)


def _below_groups(folder: Path, others: list[Path]) -> Iterator[_ClassFolder]:
    """GROUP/SPLIT/CLASS/, or CLASS/SPLIT/ if the images lie right in the folders of the splits."""
    for group in visible(folder):
        if not group.is_dir():
            others.append(group)
        elif not _has_splits(group):
            raise InputError(f"{group} has no folders for training and testing, as others have")
        elif not (splits := _split_folders(group)):
            yield from _below_groups(group, others)
        elif any(map(_folders, splits)):
            yield from _below_splits(group, splits, others)
        else:
            others += [path for path in visible(group) if path not in splits]
            yield from (_ClassFolder(path, group.name, split) for path, split in splits.items())


def _classes_in(folder: Path, split: int, others: list[Path]) -> Iterator[_ClassFolder]:
    for entry in visible(folder):
        if entry.is_dir():
            yield _ClassFolder(entry, entry.name, split)
        elif is_picture(entry):
            raise InputError(f"{entry} is in no folder of a class")
        else:
            others.append(entry)


def _folders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:  # Far quicker than a stat of each image.
        folders = sorted(Path(e.path) for e in entries if e.is_dir() and is_visible(e.name))
    for path in folders:
        if folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{path} is a link to a folder that it is in")
    return folders


def _unwrapped(root: Path) -> Path:
    """An archive often unpacks into a folder that holds only another."""
    folders = _folders(root)
    alone = len(folders) == 1 and split_in(folders[0].name)[0] is None and _folders(folders[0])
    return _unwrapped(folders[0]) if alone else root


def _files_below(folder: Path) -> Iterator[Path]:
    folders = set(_folders(folder))
    for path in visible(folder):
        yield from _files_below(path) if path in folders else [path]
