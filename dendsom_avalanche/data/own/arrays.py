"""NumPy's .npz. Nothing in it is unpickled."""

from pathlib import Path

import numpy as np

from dendsom_avalanche.data.own.found import MOST_BYTES, Found, Reading, split_in
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.files import open_npz

_ROLES = {
    **dict.fromkeys(["x", "data", "images", "features", "embeddings", "arr_0"], "samples"),
    **dict.fromkeys(["y", "label", "labels", "target", "targets", "arr_1"], "labels"),
}
_CHANNELS = (1, 3, 4)


def read_arrays(path: Path, reading: Reading) -> Found:
    with open_npz(path, MOST_BYTES) as arrays:
        pairs = _pairs(path, arrays.files)
        samples = [_samples(path, x, arrays[x]) for x, _ in pairs.values()]
        labels = [_labels(path, y, arrays[y]) for _, y in pairs.values()]
        unused = set(arrays.files).difference(*pairs.values())
    for (x_name, y_name), x, y in zip(pairs.values(), samples, labels, strict=True):
        if len(x) != len(y):
            raise InputError(f"{path}: {x_name} has {len(x)} samples, but {y_name} {len(y)} labels")
        if len({(each.shape[1:], each.dtype == np.uint8) for each in (x, samples[0])}) > 1:
            raise InputError(f"{path}: {x_name} differs from the other samples in shape or type")
    splits = None if list(pairs) == [None] else np.repeat([*pairs], [*map(len, labels)])
    found = Found(np.concatenate(samples), np.concatenate(labels), splits)
    if found.x.ndim == 4 and found.x.shape[3] in _CHANNELS and found.x.shape[1] not in _CHANNELS:
        found.x = np.ascontiguousarray(found.x.transpose(0, 3, 1, 2))
        found.remarks.append("The last axis of its images is taken as their channels.")
    if unused:
        found.remarks.append(f"Arrays that are not used: {', '.join(sorted(unused))}.")
    if reading.image_size and found.x.ndim > 2:
        found.remarks.append("--image-size is for image files, and leaves these as they are.")
    return found


def _pairs(path: Path, names: list[str]) -> dict[str | None, tuple[str, str]]:
    """For each split, the names of its samples and its labels."""
    roles: dict[str | None, dict[str, list[str]]] = {}
    for name in names:
        split, rest = split_in(name)
        if role := _ROLES.get(rest):
            roles.setdefault(split, {"samples": [], "labels": []})[role].append(name)
    if None in roles and len(roles) > 1 and "train" not in roles:  # As in x, y, x_test, y_test.
        roles["train"] = roles.pop(None)
    unique = all(len(found) == 1 for each in roles.values() for found in each.values())
    if not roles or not unique or "arr_2" in names or (None in roles and len(roles) > 1):
        raise InputError(
            f"{path} has the arrays {', '.join(names) or 'none'}; it needs one x and one y, or "
            "x_train, y_train, x_test and y_test"
        )
    return {split: (each["samples"][0], each["labels"][0]) for split, each in roles.items()}


def _samples(path: Path, name: str, x: np.ndarray) -> np.ndarray:
    if x.ndim < 2 or x.size == 0 or x.dtype.kind not in "biuf":
        raise InputError(f"{path}: {name} is {x.dtype} of shape {x.shape}, not rows or images")
    _check_finite(path, name, x)
    return x


def _labels(path: Path, name: str, y: np.ndarray) -> np.ndarray:
    _check_finite(path, name, y)
    if y.ndim == 1 or y.shape[1:] == (1,):
        return y.ravel() if y.dtype.kind in "iu" else y.ravel().astype(str)
    if y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        return y.argmax(axis=1)
    raise InputError(f"{path}: {name} has the shape {y.shape}, and not one label for each sample")


def _check_finite(path: Path, name: str, values: np.ndarray) -> None:
    if values.dtype.kind == "f" and values.ndim and not (finite := np.isfinite(values)).all():
        row = np.unravel_index(finite.argmin(), values.shape)[0]
        raise InputError(f"{path}: {name}[{row}] is NaN or infinite")
