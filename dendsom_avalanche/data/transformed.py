"""The Permuted and Rotated protocols: each task has all classes, seen in another way."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.stream import Part, Stream
from dendsom_avalanche.errors import InputError

MOST_BYTES = 1 << 33


def permuted(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    *,
    tasks: int,
    disjoint: bool = False,
) -> Stream:
    """Each task, the first too, shuffles the pixels or features in its own fixed way."""
    shape = dataset.train_x.shape
    places = int(np.prod(shape[2:])) if len(shape) == 4 else shape[1]
    order_random, sample_random = random.spawn(2)
    views = (partial(_permute, order=order_random.permutation(places)) for _ in range(tasks))
    return _stream(dataset, scenario, sample_random, views, tasks, disjoint)


def rotated(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    *,
    tasks: int,
    span: float,
    disjoint: bool = False,
) -> Stream:
    """Task t, counted from 0, turns the images anticlockwise by t x `span` / `tasks` degrees."""
    if dataset.train_x.ndim != 4:
        raise InputError("the rotated protocol needs images, and the samples are rows of features")
    views = (partial(rotate, degrees=task * span / tasks) for task in range(tasks))
    return _stream(dataset, scenario, random, views, tasks, disjoint)


def rotate(images: np.ndarray, degrees: float) -> np.ndarray:
    """Bilinear, about the centre, with 0 beyond the edges. SciPy's turns one image at a time."""
    sides = np.array(images.shape[-2:])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centre = (sides - 1) / 2
    sources = (np.indices(images.shape[-2:]).reshape(2, -1).T - centre) @ [
        [cos, -sin],
        [sin, cos],
    ] + centre
    planes = images.reshape(-1, sides.prod())
    turned = np.zeros(planes.shape, np.float32)
    for corner in product((0, 1), repeat=2):
        pixels = np.floor(sources).astype(int) + corner
        inside = ((pixels >= 0) & (pixels < sides)).all(axis=1)
        weights = (inside * (1 - abs(sources - pixels)).prod(axis=1)).astype(np.float32)
        turned += planes.take(np.ravel_multi_index(pixels.T, sides, mode="clip"), axis=1) * weights
    if images.dtype == np.uint8:
        return turned.round().astype(np.uint8).reshape(images.shape)
    # Rounding must not carry a value past those that it was made from.
    return turned.clip(min(planes.min(), 0), max(planes.max(), 0)).reshape(images.shape)


def _permute(samples: np.ndarray, order: np.ndarray) -> np.ndarray:
    return samples.reshape(-1, len(order)).take(order, axis=1).reshape(samples.shape)


def _stream(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    views: Iterable[Callable[[np.ndarray], np.ndarray]],
    tasks: int,
    disjoint: bool,
) -> Stream:
    """In "domain" the answer is the class. Otherwise each task's classes count as new ones."""
    if disjoint:
        train_rows, test_rows = (_deal(y, tasks, random) for y in (dataset.train_y, dataset.test_y))
    else:
        _check_copies(dataset, tasks)
        train_rows = [random.permutation(len(dataset.train_y)) for _ in range(tasks)]
        test_rows = [np.arange(len(dataset.test_y))] * tasks
    train, test = [], []
    for task, view in enumerate(views):
        first = 0 if scenario == "domain" else task * len(dataset.classes)
        told = task * (scenario == "task")
        x, y = dataset.train_x[train_rows[task]], dataset.train_y[train_rows[task]]
        train.append(Part(view(x), first + y, np.full(len(y), told)))
        x, y = dataset.test_x[test_rows[task]], dataset.test_y[test_rows[task]]
        test.append(Part(view(x), first + y, np.full(len(y), told)))
    return Stream(train, test, keeps_classes=scenario == "domain")


def _check_copies(dataset: Dataset, tasks: int) -> None:
    size = tasks * (dataset.train_x.nbytes + dataset.test_x.nbytes)
    if size > MOST_BYTES:
        raise InputError(
            f"{tasks:,} copies of the data take {size:,} bytes, beyond the limit of {MOST_BYTES:,}"
        )


def _deal(labels: np.ndarray, tasks: int, random: np.random.Generator) -> list[np.ndarray]:
    """Each task's rows, shuffled. The tasks get equal shares of each class."""
    if (fewest := np.unique(labels, return_counts=True)[1].min()) < tasks:
        raise InputError(f"{tasks:,} disjoint tasks cannot share a class of {fewest:,} samples")
    rows = random.permutation(len(labels))
    rows = rows[labels[rows].argsort(kind="stable")]
    return [random.permutation(rows[task::tasks]) for task in range(tasks)]
