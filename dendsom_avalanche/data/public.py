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
from dendsom_avalanche.errors import InputError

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
    """torchvision's "CIFAR10" or "CIFAR100", whose pickles it opens only if checksums match."""
    with _download_errors(name, data_dir):
        train = _torchvision(name)(data_dir, train=True, download=True)
        test = _torchvision(name)(data_dir, train=False, download=True)
    train_x, test_x = (np.ascontiguousarray(s.data.transpose(0, 3, 1, 2)) for s in (train, test))
    return Dataset(train_x, train.targets, test_x, test.targets)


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
