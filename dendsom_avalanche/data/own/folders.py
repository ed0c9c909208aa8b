"""Images in a folder for each class, perhaps inside folders for training and testing."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.data.own.found import Found, Reading, check_bytes, split_in, visible
from dendsom_avalanche.data.own.pictures import is_picture, read_picture
from dendsom_avalanche.errors import InputError


def read_images(root: Path, reading: Reading) -> Found:
    root = _unwrapped(root)
    parts = {folder: split for folder in _folders(root) if (split := split_in(folder.name)[0])}
    # A class of vehicles may be called "train" too, but it is alone and has no folders in it.
    if len(set(parts.values())) < 2 and not any(map(_folders, parts)):
        parts = {root: "train"}
    others = [] if root in parts else [path for path in visible(root) if path not in parts]
    if len(parts) == 1 and (beside := [path for path in others if path.is_dir()]):
        raise InputError(f"{beside[0]} may be a class, or the test split; name that one test")
    files, labels, splits = [], [], []
    for part, split in parts.items():
        doubled = _folders(part) == [part / part.name]  # As archives unpack.
        for entry in visible(part / part.name if doubled else part):
            if not entry.is_dir():
                if is_picture(entry):
                    raise InputError(f"{entry} is in no folder of a class")
                others.append(entry)
                continue
            inside = list(_files_below(entry))
            if not (pictures := list(filter(is_picture, inside))):
                raise InputError(f"the folder of the class {entry} has no images that can be read")
            others += [path for path in inside if not is_picture(path)]
            files += pictures
            labels += [entry.name] * len(pictures)
            splits += [split] * len(pictures)
    if not files:
        raise InputError(f"{root} has neither folders of images, nor a file such as train.csv")
    found = Found(_stack(root, files, reading.image_size), labels, splits)
    if others:
        found.remarks.append(f"Other files are left out: {len(others):,}, such as {others[0]}.")
    return found


def _folders(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.is_dir()]


def _unwrapped(root: Path) -> Path:
    """An archive often unpacks into a folder that holds only another."""
    folders = _folders(root)
    alone = len(folders) == 1 and not split_in(folders[0].name)[0] and _folders(folders[0])
    return _unwrapped(folders[0]) if alone else root


def _files_below(folder: Path) -> Iterator[Path]:
    for path in visible(folder):
        if not path.is_dir():
            yield path
        elif folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{path} is a link to a folder that it is in")
        else:
            yield from _files_below(path)


def _stack(root: Path, files: list[Path], side: int | None) -> np.ndarray:
    """One channel if all images are grey, and otherwise three. Bytes, unless one has more depth."""
    first = read_picture(files[0], side)
    check_bytes(root, len(files) * first.nbytes)
    images = np.zeros((len(files), *first.shape), first.dtype)
    for number, file in enumerate(files):
        image = read_picture(file, side)
        if image.shape[1:] != first.shape[1:]:
            sizes = ("{2}x{1}".format(*each.shape) for each in (image, first))
            raise InputError(
                f"{file} is {next(sizes)}, but {files[0]} is {next(sizes)}; "
                "use --image-size to bring all to one size"
            )
        if len(image) > images.shape[1]:
            check_bytes(root, 3 * images.nbytes)
            images = images.repeat(3, axis=1)
        if image.itemsize > images.itemsize:
            check_bytes(root, 4 * images.nbytes)
            images = as_floats(images)
        images[number] = image if images.dtype == np.uint8 else as_floats(image)
    return images
