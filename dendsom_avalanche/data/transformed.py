"""The Permuted and Rotated protocols: each task has all classes, under its own transform."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.stream import Part, Stream
from dendsom_avalanche.errors import InputError

_MAX_BYTES = 1 << 33


def permuted(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    *,
    tasks: int,
    disjoint: bool = False,
) -> Stream:
    """Each task, including the first, applies its own permutation of the pixels or features."""
    shape = dataset.train_x.shape
    size = int(np.prod(shape[2:])) if len(shape) == 4 else shape[1]
    order_random, sample_random = random.spawn(2)
    transforms = (partial(_permute, order=order_random.permutation(size)) for _ in range(tasks))
    return _stream(dataset, scenario, sample_random, transforms, tasks, disjoint)


def rotated(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    *,
    tasks: int,
    span: float,
    disjoint: bool = False,
) -> Stream:
    """Task t, counted from 0, rotates images anticlockwise by t * span / tasks degrees."""
    if dataset.train_x.ndim != 4:
        raise InputError("the rotated protocol needs images, and the samples are rows of features")
    transforms = (partial(rotate, degrees=task * span / tasks) for task in range(tasks))
    return _stream(dataset, scenario, random, transforms, tasks, disjoint)


def rotate(images: np.ndarray, degrees: float) -> np.ndarray:
    """Rotate a batch bilinearly about the centre, padding with 0.

    `scipy.ndimage.rotate` is slower, because it loops over the images.
    """
    sides = np.array(images.shape[-2:])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centre = (sides - 1) / 2
    grid = np.indices(images.shape[-2:]).reshape(2, -1).T
    sources = (grid - centre) @ [[cos, -sin], [sin, cos]] + centre
    planes = images.reshape(-1, sides.prod())
    output = np.zeros(planes.shape, np.float32)
    for corner in product((0, 1), repeat=2):
        pixels = np.floor(sources).astype(int) + corner
        inside = ((pixels >= 0) & (pixels < sides)).all(axis=1)
        weights = np.where(inside, (1 - abs(sources - pixels)).prod(axis=1), 0).astype(np.float32)
        output += planes.take(np.ravel_multi_index(pixels.T, sides, mode="clip"), axis=1) * weights
    if images.dtype == np.uint8:
        return output.round().astype(np.uint8).reshape(images.shape)
    # Rounding errors must not take values outside the input's range.
    return output.clip(min(planes.min(), 0), max(planes.max(), 0)).reshape(images.shape)


def _permute(samples: np.ndarray, order: np.ndarray) -> np.ndarray:
    return samples.reshape(-1, len(order)).take(order, axis=1).reshape(samples.shape)


def _stream(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    transforms: Iterable[Callable[[np.ndarray], np.ndarray]],
    tasks: int,
    disjoint: bool,
) -> Stream:
    """In "domain" the target is the class. Otherwise each task's classes get new targets."""
    if disjoint:
        train_indices = _stratified_folds(dataset.train_y, tasks, random)
        test_indices = _stratified_folds(dataset.test_y, tasks, random)
    else:
        _check_copies(dataset, tasks)
        train_indices = [random.permutation(len(dataset.train_y)) for _ in range(tasks)]
        test_indices = [np.arange(len(dataset.test_y))] * tasks
    train, test = [], []
    for task, transform in enumerate(transforms):
        offset = 0 if scenario == "domain" else task * len(dataset.classes)
        task_label = task if scenario == "task" else 0
        x, y = dataset.train_x[train_indices[task]], dataset.train_y[train_indices[task]]
        train.append(Part(transform(x), offset + y, np.full(len(y), task_label)))
        x, y = dataset.test_x[test_indices[task]], dataset.test_y[test_indices[task]]
        test.append(Part(transform(x), offset + y, np.full(len(y), task_label)))
    return Stream(train, test, keeps_classes=scenario == "domain")


def _check_copies(dataset: Dataset, tasks: int) -> None:
    size = tasks * (dataset.train_x.nbytes + dataset.test_x.nbytes)
    if size > _MAX_BYTES:
        raise InputError(
            f"{tasks:,} copies of the data take {size:,} bytes, beyond the limit of {_MAX_BYTES:,}"
        )


def _stratified_folds(
    labels: np.ndarray, tasks: int, random: np.random.Generator
) -> list[np.ndarray]:
    """Return each task's shuffled indices. The tasks get equal shares of each class."""
    if (smallest := np.unique(labels, return_counts=True)[1].min()) < tasks:
        raise InputError(f"{tasks:,} disjoint tasks cannot share a class of {smallest:,} samples")
    indices = random.permutation(len(labels))
    indices = indices[labels[indices].argsort(kind="stable")]
    return [random.permutation(indices[task::tasks]) for task in range(tasks)]
