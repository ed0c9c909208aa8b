"""NumPy's .npz, and .npy files that belong together. Nothing in them is unpickled."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from dendsom_avalanche import disk
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.data.own.labels import as_text
from dendsom_avalanche.data.own.raw import (
    TRAIN,
    Labels,
    RawData,
    ReadOptions,
    parse_split,
    visible_entries,
)
from dendsom_avalanche.data.own.shards import Shard, concatenate_shards
from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.files import open_npz

_ROLES = {
    **dict.fromkeys(["x", "data", "images", "features", "embeddings", "arr_0"], "samples"),
    **dict.fromkeys(["y", "label", "labels", "target", "targets", "arr_1"], "labels"),
}
_CHANNELS = (1, 3, 4)


def read_npz(path: Path, options: ReadOptions) -> RawData:
    with open_npz(path) as arrays:
        return _read_arrays(path, arrays.files, partial(_unpack, arrays), options)


def _unpack(arrays: NpzFile, name: str) -> np.ndarray:
    assert arrays.zip
    member = arrays.zip.infolist()[arrays.files.index(name)]
    if not disk.is_large(member.file_size):
        return arrays[name]
    with arrays.zip.open(member) as packed, disk.temporary_file(member.file_size) as file:
        shutil.copyfileobj(packed, file)
        file.flush()
        return np.asarray(np.lib.format.open_memmap(file.name, mode="r"))


def read_npy(path: Path, options: ReadOptions) -> RawData:
    """Read a folder's .npy files, or a file with those beside it that are named alike."""
    folder = path if path.is_dir() else path.parent
    files = {file.stem: file for file in visible_entries(folder) if file.suffix.lower() == ".npy"}
    if path != folder:
        role, prefix = _role(path.stem)
        if not role:
            raise InputError(f"{path} is not named as samples or labels; use x.npy and y.npy")
        files = {name: file for name, file in files.items() if _role(name)[1] == prefix}

    def load(name: str) -> np.ndarray:
        try:  # A memory map rejects a header whose shape exceeds the file, before allocating.
            mapped = np.lib.format.open_memmap(files[name], mode="r")
        except (EOFError, ValueError) as error:
            hint = "; store text with .astype(str)" if "objects" in str(error) else ""
            raise InputError(f"{files[name]} cannot be read ({one_line(error)}){hint}") from error
        return np.asarray(mapped) if disk.is_large(mapped.nbytes) else np.array(mapped)

    return _read_arrays(path, list(files), load, options)


def _read_arrays(
    path: Path, names: list[str], load: Callable[[str], np.ndarray], options: ReadOptions
) -> RawData:
    pairs, shards = _array_names(path, names), []
    for split, (x_name, y_name) in pairs.items():
        x, y = _check_samples(path, x_name, load(x_name)), _label_vector(path, y_name, load(y_name))
        if len(x) != len(y):
            raise InputError(f"{path}: {x_name} has {len(x)} samples, but {y_name} {len(y)} labels")
        values, indices = np.unique(y, return_inverse=True)
        labels = Labels(np.array(list(map(as_text, values))), indices)
        shards.append(Shard(f"{x_name} in {path}", split or TRAIN, RawData(x, labels)))
    raw = concatenate_shards(shards) if len(shards) > 1 or None not in pairs else shards[0].raw
    if raw.x.ndim == 3:
        raw.x = raw.x[:, None]
    elif raw.x.ndim == 4 and raw.x.shape[3] in _CHANNELS and raw.x.shape[1] not in _CHANNELS:
        raw.x = disk.map_blocks(lambda images: images.transpose(0, 3, 1, 2), raw.x)
        raw.remarks.append("The last axis of its images is taken as their channels.")
    if unused := set(names).difference(*pairs.values()):
        raw.remarks.append(f"Arrays that are not used: {', '.join(sorted(unused))}.")
    if options.image_size and raw.x.ndim > 2:
        raw.remarks.append("--image-size is for image files, and leaves these as they are.")
    if options.for_encoder:
        raw.inputs = Inputs.of_array(raw.x, path)
        raw.x = raw.inputs.digests
    return raw


def _role(name: str) -> tuple[str | None, str]:
    """Return "samples", "labels" or None, and the prefix: "wine" for "wine_x_train"."""
    rest = parse_split(name)[1]
    prefix, _, last = ("", "", rest) if rest in _ROLES else rest.rpartition("_")
    return _ROLES.get(last), prefix


def _array_names(path: Path, names: list[str]) -> dict[int | None, tuple[str, str]]:
    """For each split, the names of its samples and its labels."""
    roles: dict[int | None, dict[str, list[str]]] = {}
    recognised = {name: _role(name) for name in names if _role(name)[0]}
    unprefixed = {name: role for name, role in recognised.items() if not role[1]}
    for name, (role, _) in (unprefixed or recognised).items():
        by_role = roles.setdefault(parse_split(name)[0], {"samples": [], "labels": []})
        by_role[str(role)].append(name)
    if None in roles and len(roles) > 1 and TRAIN not in roles:  # As in x, y, x_test, y_test.
        roles[TRAIN] = roles.pop(None)
    unique = all(len(group) == 1 for by_role in roles.values() for group in by_role.values())
    if not roles or not unique or "arr_2" in names or (None in roles and len(roles) > 1):
        raise InputError(
            f"{path} has the arrays {', '.join(names) or 'none'}; it needs one x and one y, or "
            "x_train, y_train, x_test and y_test"
        )
    return {split: (found["samples"][0], found["labels"][0]) for split, found in roles.items()}


def _check_samples(path: Path, name: str, x: np.ndarray) -> np.ndarray:
    if not 2 <= x.ndim <= 4 or x.size == 0 or x.dtype.kind not in "biuf":
        raise InputError(f"{path}: {name} is {x.dtype} of shape {x.shape}, not rows or images")
    _check_finite(path, name, x)
    if x.itemsize > 8:  # The row hash takes at most 64 bits.
        return disk.map_blocks(partial(np.asarray, dtype=np.float64), x)
    return x if x.flags.c_contiguous else disk.map_blocks(np.asarray, x)


def _label_vector(path: Path, name: str, y: np.ndarray) -> np.ndarray:
    _check_finite(path, name, y)
    if y.dtype.kind == "V":
        raise InputError(f"{path}: {name} is a structured array, not numbers or text")
    if y.ndim == 1 or y.shape[1:] == (1,):
        return y.ravel()
    if y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        return y.argmax(axis=1)
    raise InputError(f"{path}: {name} has the shape {y.shape}, and not one label for each sample")


def _check_finite(path: Path, name: str, values: np.ndarray) -> None:
    if values.ndim and (row := disk.first_non_finite(values)) is not None:
        raise InputError(f"{path}: {name}[{row}] is NaN or infinite")
