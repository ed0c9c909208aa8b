"""Chooses the reader for a file or a folder."""

import re
from pathlib import Path

from dendsom_avalanche.data.image_files import is_image
from dendsom_avalanche.data.own.arrays import read_npy, read_npz
from dendsom_avalanche.data.own.delimited import COMPRESSED, read_delimited
from dendsom_avalanche.data.own.folders import read_images
from dendsom_avalanche.data.own.parquet import read_parquet
from dendsom_avalanche.data.own.raw import (
    SPLITS,
    RawData,
    ReadOptions,
    parse_split,
    visible_entries,
)
from dendsom_avalanche.data.own.shards import Shard, concatenate_shards
from dendsom_avalanche.data.own.workbook import read_workbook
from dendsom_avalanche.errors import InputError

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".data", ".dat")
_READERS = {
    **dict.fromkeys(_TEXT, read_delimited),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    ".npz": read_npz,
    ".npy": read_npy,
}
_SHARD = re.compile(r"([a-z]+)(-[0-9]+-of-[0-9]+(-[0-9a-f]+)?|[-_][0-9]+)?")


def read_raw(path: Path, options: ReadOptions) -> RawData:
    if path.is_dir():
        return _read_folder(path, options)
    if _suffix(path) not in _READERS:
        raise InputError(f"{path} is not a folder, and does not end in {', '.join(_READERS)}")
    return _READERS[_suffix(path)](path, options)


def _suffix(path: Path) -> str:
    inner = Path(path.stem).suffix.lower()
    return inner if path.suffix in COMPRESSED and inner in _TEXT else path.suffix.lower()


def _read_folder(folder: Path, options: ReadOptions) -> RawData:
    """Files such as train.csv and test.csv, or .npy files, or else images."""
    entries = visible_entries(folder)
    if files := _split_files(entries) or _nested_shards(entries):
        shards = [Shard(str(path), split, read_raw(path, options)) for path, split in files.items()]
        raw = concatenate_shards(shards)
        named = (
            path for path in entries if parse_split(path.name.partition(".")[0])[0] is not None
        )
        if unused := [path.name for path in named if path not in files and path.is_file()]:
            raw.remarks.append(f"Files that are not used: {', '.join(unused)}.")
        return raw
    nested = folder.glob("*/**/*")
    if any(_suffix(path) == ".npy" for path in entries) and not any(map(is_image, nested)):
        return read_npy(folder, options)
    return read_images(folder, options)


def _split_files(entries: list[Path]) -> dict[Path, int]:
    """The split of each file named after one, except .txt, which usually lists images."""
    files: dict[Path, int] = {}
    kinds: dict[int, tuple[Path, object]] = {}
    for path in entries:
        name = _SHARD.fullmatch(path.name.lower().partition(".")[0])
        if name and name[1] in SPLITS and _suffix(path) in _READERS.keys() - {".txt", ".npy"}:
            files[path] = split = SPLITS[name[1]]
            kind = name[1], bool(name[2]), path.suffixes
            other, other_kind = kinds.setdefault(split, (path, kind))
            if other != path and (kind != other_kind or not name[2]):
                raise InputError(
                    f"{path.parent} has more than one file for a split ({other.name}, "
                    f"{path.name}); keep one"
                )
    return files


def _nested_shards(entries: list[Path]) -> dict[Path, int]:
    """As on the Hugging Face Hub: data/train-00000-of-00002.parquet, or train/0000.parquet."""
    by_folder = {
        folder: sorted(folder.glob("[!.]*.parquet")) for folder in entries if folder.is_dir()
    }
    in_splits = {
        shard: SPLITS[folder.name.lower()]
        for folder, shards in by_folder.items()
        if folder.name.lower() in SPLITS
        for shard in shards
    }
    subsets = {
        folder: files for folder, paths in by_folder.items() if (files := _split_files(paths))
    }
    if not in_splits and len(subsets) > 1:
        names = ", ".join(folder.name for folder in subsets)
        raise InputError(f"{entries[0].parent} has a dataset in each of {names}; name one of them")
    return in_splits or next(iter(subsets.values()), {})
