"""Images in one folder per class, optionally with train and test folders above or below."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dendsom_avalanche.data.image_files import ImageFile, is_image
from dendsom_avalanche.data.own.images import read_image_files
from dendsom_avalanche.data.own.raw import (
    SPLITS,
    TRAIN,
    Labels,
    RawData,
    ReadOptions,
    is_visible,
    parse_split,
    visible_entries,
)
from dendsom_avalanche.errors import InputError


class _ClassFolder(NamedTuple):
    path: Path
    label: str
    split: int


def read_images(root: Path, options: ReadOptions) -> RawData:
    root = _skip_wrappers(root)
    skipped: list[Path] = []
    remarks = []
    if options.domain_column is not None:
        classes = list(_below_domains(root, skipped))
    elif splits := _split_folders(root):
        classes = list(_below_splits(root, splits, skipped))
        if pooled := [p.name for p, split in splits.items() if [*splits.values()].count(split) > 1]:
            remarks.append(f"Folders of the same split are pooled: {', '.join(pooled)}.")
    elif any(map(_has_splits, _subfolders(root))):
        classes = list(_below_groups(root, skipped))
        if any(folder.label != folder.path.parent.name for folder in classes):
            remarks.append(f"Its {len(_subfolders(root))} top folders are pooled, split by split.")
    else:
        classes = list(_classes_in(root, TRAIN, skipped))
    files: list[ImageFile] = []
    counts = []
    for folder in classes:
        entries = list(_files_below(folder.path))
        if not (images := list(filter(is_image, entries))):
            raise InputError(
                f"the folder of the class {folder.path} has no images that can be read"
            )
        skipped += [path for path in entries if not is_image(path)]
        files += (ImageFile(str(path)) for path in images)
        counts.append(len(images))
    if not files:
        raise InputError(f"{root} has neither folders of images, nor a file such as train.csv")
    names = np.array([folder.label for folder in classes])
    labels = Labels(names, np.repeat(np.arange(len(classes)), counts))
    raw = read_image_files(files, labels, options)
    raw.splits = np.repeat([folder.split for folder in classes], counts)
    if options.domain_column is not None:
        domains = np.array([folder.path.relative_to(root).parts[0] for folder in classes])
        raw.domains = Labels(domains, labels.indices)
    raw.remarks += remarks
    if skipped:
        kinds = sorted({"folders" if p.is_dir() else p.suffix or "no suffix" for p in skipped})
        raw.remarks.append(
            f"Other entries are left out: {len(skipped):,} ({', '.join(kinds[:5])})."
        )
    return raw


def _split_folders(folder: Path) -> dict[Path, int]:
    """The split of each subfolder, or nothing if "train" or "test tube" is just a class."""
    folders = _subfolders(folder)
    splits = {path: split for path in folders if (split := parse_split(path.name)[0]) is not None}
    exact_names = {SPLITS.get(path.name.lower()) for path in splits} - {None}
    only_splits = len(splits) == len(folders) and len(set(splits.values())) > 1
    return splits if only_splits or len(exact_names) > 1 or any(map(_subfolders, splits)) else {}


def _has_splits(folder: Path) -> bool:
    return bool(_split_folders(folder)) or any(map(_has_splits, _subfolders(folder)))


def _below_splits(
    folder: Path, splits: dict[Path, int], skipped: list[Path]
) -> Iterator[_ClassFolder]:
    """SPLIT/CLASS/. Unused entries are appended to `skipped`."""
    siblings = [path for path in visible_entries(folder) if path not in splits]
    if len(splits) == 1 and (unnamed := [path for path in siblings if path.is_dir()]):
        raise InputError(f"{unnamed[0]} may be a class, or the test split; name that one test")
    skipped += siblings
    for path, split in splits.items():
        is_nested = _subfolders(path) == [path / path.name]  # Archives often give train/train/.
        yield from _classes_in(path / path.name if is_nested else path, split, skipped)


def _below_groups(
    folder: Path, skipped: list[Path], has_classes: bool = False
) -> Iterator[_ClassFolder]:
    """GROUP/SPLIT/CLASS/, or CLASS/SPLIT/ if the images lie right in the folders of the splits."""
    for group in visible_entries(folder):
        if not group.is_dir():
            skipped.append(group)
        elif not _has_splits(group):
            raise InputError(f"{group} has no folders for training and testing, as others have")
        elif not (splits := _split_folders(group)):
            yield from _below_groups(group, skipped, has_classes)
        elif has_classes or any(map(_subfolders, splits)):
            yield from _below_splits(group, splits, skipped)
        else:
            skipped += [path for path in visible_entries(group) if path not in splits]
            yield from (_ClassFolder(path, group.name, split) for path, split in splits.items())


def _below_domains(root: Path, skipped: list[Path]) -> Iterator[_ClassFolder]:
    """DOMAIN/CLASS/, or DOMAIN/SPLIT/CLASS/."""
    domains = _subfolders(root)
    if _split_folders(root) or not all(map(_subfolders, domains)):
        raise InputError(f"{root} does not hold folders DOMAIN/CLASS/ or DOMAIN/SPLIT/CLASS/")
    if any(map(_split_folders, domains)):
        yield from _below_groups(root, skipped, has_classes=True)
        return
    skipped += [path for path in visible_entries(root) if path not in domains]
    for domain in domains:
        yield from _classes_in(domain, TRAIN, skipped)


def _classes_in(folder: Path, split: int, skipped: list[Path]) -> Iterator[_ClassFolder]:
    for entry in visible_entries(folder):
        if entry.is_dir():
            yield _ClassFolder(entry, entry.name, split)
        elif is_image(entry):
            raise InputError(f"{entry} is in no folder of a class")
        else:
            skipped.append(entry)


def _subfolders(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:  # Far quicker than a stat of each image.
        folders = sorted(Path(e.path) for e in entries if e.is_dir() and is_visible(e.name))
    for path in folders:
        if folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{path} is a link to a folder that it is in")
    return folders


def _skip_wrappers(root: Path) -> Path:
    """Descend through folders that hold only one other, as unpacked archives often do."""
    folders = _subfolders(root)
    if len(folders) != 1 or not _subfolders(inner := folders[0]):
        return root
    is_split = parse_split(inner.name)[0] is not None and not _split_folders(inner)
    return root if is_split else _skip_wrappers(inner)


def _files_below(folder: Path) -> Iterator[Path]:
    folders = set(_subfolders(folder))
    for path in visible_entries(folder):
        yield from _files_below(path) if path in folders else [path]
