"""The samples that are timed: two public datasets, and others drawn from a seed."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage, sparse

from dendsom_avalanche.data.images import to_grey
from dendsom_avalanche.data.public import load_cifar_jpeg, load_idx

_COUNT, _CLASSES = 20_000, 200


class Labelled(NamedTuple):
    x: Any
    y: np.ndarray


def embeddings(count: int = _COUNT, width: int = 768) -> Labelled:
    """Signed floats around a centre for each class."""
    random = np.random.default_rng(1)
    y = random.integers(_CLASSES, size=count)
    x = random.standard_normal((_CLASSES, width), np.float32)[y]
    return Labelled(x + random.standard_normal((count, width), np.float32), y)


def images(shape: tuple[int, int, int], count: int = _COUNT) -> Labelled:
    """A smooth picture for each class, with noise. Hardly a pixel is 0."""
    random = np.random.default_rng(2)
    y = random.integers(_CLASSES, size=count)
    pictures = ndimage.gaussian_filter(random.normal(size=(_CLASSES, *shape)), (0, 0, 2, 2))
    x = (100 + 40 * pictures / pictures.std()).clip(0, 200).astype(np.uint8)[y]
    return Labelled(x + random.integers(56, size=x.shape, dtype=np.uint8), y)


def text(count: int = _COUNT, words: int = 5000, length: int = 60) -> Labelled:
    """Counts of words by Zipf's law, where each class has its own common ones."""
    random = np.random.default_rng(3)
    y = random.integers(_CLASSES, size=count)
    columns = (random.zipf(1.2, (count, length)) + 23 * y[:, None]) % words
    places = np.arange(count, dtype=np.int32).repeat(length), columns.ravel().astype(np.int32)
    return Labelled(
        sparse.csr_array((np.ones(columns.size, np.float32), places), (count, words)), y
    )


@cache
def load(name: str, data_dir: Path) -> Labelled:
    def mnist(count: int) -> Labelled:
        dataset = load_idx("MNIST", data_dir)
        return Labelled(dataset.train_x[:count], dataset.train_y[:count])

    def grey_cifar() -> Labelled:
        dataset = load_cifar_jpeg(data_dir)
        rows = np.random.default_rng(0).permutation(len(dataset.train_y))
        return Labelled(to_grey(dataset.train_x[rows]), dataset.train_y[rows])

    makers: dict[str, Callable[[], Labelled]] = {
        "MNIST": lambda: mnist(60_000),
        "MNIST, 10,000": lambda: mnist(10_000),
        "CIFAR-10, grey": grey_cifar,
        "colour": lambda: images((3, 24, 24)),
        "64x64": lambda: images((1, 64, 64)),
        "embeddings": embeddings,
        "text": text,
    }
    return makers[name]()
