"""The public datasets, in torchvision's layout. Only what is missing is downloaded."""

import gzip
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.own import ReadOptions, read_dataset
from dendsom_avalanche.data.own.folders import read_images
from dendsom_avalanche.data.own.raw import TRAIN
from dendsom_avalanche.errors import InputError

CIFAR_SIZES = [50_000, 10_000]
_IDX_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


def load_digits(_: Path) -> Dataset:
    """scikit-learn's bundled 8x8 digits, a fifth of them held out for testing."""
    from sklearn import datasets

    digits = datasets.load_digits()
    return Dataset.from_samples(digits.images / 16, digits.target)


def load_idx(name: str, data_dir: Path) -> Dataset:
    """torchvision's "MNIST" or "FashionMNIST", gzipped or not. Nothing is extracted to disk."""
    arrays = []
    for file in _IDX_FILES:
        plain = data_dir / name / "raw" / file
        path = plain if plain.exists() else plain.with_suffix(".gz")
        if not path.exists():
            _download_idx(name, path)
        arrays.append(_read_idx(path))
    return Dataset(*arrays)


def load_cifar(name: str, data_dir: Path) -> Dataset:
    """Read "CIFAR10" or "CIFAR100" from folders of images if there are any, or else the archive.

    Either way the samples are sorted by label and then by their bytes, so that both sources have
    one fingerprint. torchvision opens the archive's pickles only if their checksums match.
    """
    if (folder := data_dir / name.lower()).joinpath("train").is_dir():
        splits = _read_cifar_folders(folder, classes=int(name.removeprefix("CIFAR")))
    else:
        with _download_errors(name, data_dir):
            files = [_torchvision(name)(data_dir, train, download=True) for train in (True, False)]
        splits = [(file.data.transpose(0, 3, 1, 2), np.array(file.targets)) for file in files]
    return Dataset(*_sorted_by_content(*splits[0]), *_sorted_by_content(*splits[1]))


def _read_cifar_folders(folder: Path, classes: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """SPLIT/CLASS/ folders. The sorted names of the classes give the official labels."""
    raw = read_images(folder, ReadOptions())
    names, numbers = np.unique(raw.labels.values, return_inverse=True)
    x, y = raw.x, numbers[raw.labels.indices]
    splits = [(x[rows], y[rows]) for rows in (raw.splits == TRAIN, raw.splits != TRAIN)]
    found = [len(images) for images, _ in splits], len(names), x.shape[1:]
    if found != (CIFAR_SIZES, classes, (3, 32, 32)):
        raise InputError(
            f"{folder} is not a whole copy of CIFAR-{classes}: it has {found[0][0]:,} training and "
            f"{found[0][1]:,} test images of {x.shape[3]}x{x.shape[2]} in {len(names)} classes; to "
            "use it as it is, give its path"
        )
    return splits


def _sorted_by_content(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows = np.ascontiguousarray(x).reshape(len(x), -1)
    order = np.argsort(rows.view(f"V{rows.shape[1]}").ravel())
    order = order[np.argsort(y[order], kind="stable")]
    return rows[order].reshape(x.shape), y[order]


def load_cifar_jpeg(data_dir: Path) -> Dataset:
    """CIFAR-10 as JPEG files in folders by class, which is a little harder than the original."""
    if not (folder := data_dir / "cifar10-jpeg").is_dir():
        raise InputError(
            f"there is no folder {folder}, and it is never downloaded; name its parent with "
            "--data-dir, or give its path, as in ./cifar10-jpeg"
        )
    files = read_dataset(folder, ReadOptions(scale="none"))
    names = files.classes
    return Dataset(files.train_x, names[files.train_y], files.test_x, names[files.test_y])


def load_svhn(data_dir: Path) -> Dataset:
    with _download_errors("SVHN", data_dir):
        train = _torchvision("SVHN")(data_dir, split="train", download=True)
        test = _torchvision("SVHN")(data_dir, split="test", download=True)
    train_x, test_x = (np.ascontiguousarray(s.data) for s in (train, test))
    return Dataset(train_x, train.labels, test_x, test.labels)


def _torchvision(name: str) -> Any:
    from torchvision import datasets

    return getattr(datasets, name)


@contextmanager
def _download_errors(name: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, HTTPException) as error:
        raise InputError(
            f"{name} is missing from {folder} and could not be downloaded ({error}); "
            "put it there, or name its folder with --data-dir"
        ) from error


def _download_idx(name: str, path: Path) -> None:
    from torchvision.datasets.utils import download_url

    source = _torchvision(name)
    # The file is renamed only once it is complete and its checksum matches.
    partial, checksum = path.with_suffix(".part"), dict(source.resources)[path.name]
    with _download_errors(path.name, path.parent):
        for mirror in source.mirrors:
            try:
                download_url(mirror + path.name, path.parent, partial.name, checksum)
                break
            except OSError, RuntimeError, HTTPException:
                if mirror == source.mirrors[-1]:
                    raise
        partial.replace(path)


def _read_idx(path: Path) -> np.ndarray:
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        magic, axes = struct.unpack_from(">3sB", content)
        shape = struct.unpack_from(f">{axes}I", content, 4)
    except (OSError, EOFError, zlib.error, struct.error) as error:
        raise InputError(f"{path} cannot be read ({error}); delete it to fetch it again") from error
    values = np.frombuffer(content, np.uint8, offset=4 + 4 * axes)
    if magic != b"\0\0\x08" or len(values) != math.prod(shape):
        raise InputError(f"{path} is not a whole IDX file of bytes; delete it to fetch it again")
    return values.reshape(shape)
