"""Reads a torch dataset, or an Avalanche benchmark, into arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from avalanche.benchmarks import CLScenario
from PIL.Image import Image

from dendsom_avalanche import disk
from dendsom_avalanche.data import Dataset
from dendsom_avalanche.errors import InputError


class _Samples(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    parts: np.ndarray
    """Which of the datasets each sample is from."""


def from_torch(given: Any) -> Dataset:
    """`given` is a dataset, of which a fifth is held out, or a pair of training and test sets."""
    if isinstance(given, tuple):
        train, test = (_read([each]) for each in given)
        return Dataset(train.x, train.y, test.x, test.y)
    return Dataset.from_samples(*_read([given])[:2])


def from_benchmark(benchmark: CLScenario) -> tuple[Dataset, str]:
    """Return the samples, with their experiences as domains, and the benchmark's scenario."""
    streams = [list(benchmark.train_stream), list(benchmark.test_stream)]
    if len(streams[0]) < 2 or len(streams[1]) not in (1, len(streams[0])):
        raise InputError(
            f"it has {len(streams[0])} training and {len(streams[1])} test experiences; it needs "
            "several, with one test experience for each or one for all"
        )
    # With the evaluation transforms, since a random augmentation would be drawn only once.
    train, test = (_read([each.dataset.eval() for each in stream]) for stream in streams)
    dataset = Dataset(train.x, train.y, test.x, test.y, domains=(train.parts, test.parts))
    tasks = [sorted(set(getattr(each, "task_labels", [0]))) for each in streams[0]]
    if any(each != tasks[0] for each in tasks) or len(tasks[0]) > 1:
        if tasks != [[number] for number in range(len(tasks))] or len(streams[1]) == 1:
            raise InputError(
                "with task labels, experience i and its own test set must have label i"
            )
        return dataset, "task"
    has_new_classes = len(np.unique(train.y[train.parts == 0])) < len(dataset.classes)
    return dataset, "class" if has_new_classes else "domain"


def _read(datasets: Sequence[Any]) -> _Samples:
    if not all(hasattr(each, "__len__") and hasattr(each, "__getitem__") for each in datasets):
        raise InputError("it needs a length and indexing; for a DataLoader, give its .dataset")
    if not all(sizes := list(map(len, datasets))):
        raise InputError("it has no samples")
    samples = (dataset[index] for dataset in datasets for index in range(len(dataset)))
    x, labels = np.empty(0), []
    for number, (values, label) in enumerate(map(_as_pair, samples)):
        if not number:
            x = disk.empty((sum(sizes), *values.shape), values.dtype)
        if (values.shape, values.dtype) != (x.shape[1:], x.dtype):
            raise InputError(
                f"sample {number} is {values.dtype} of shape {values.shape}, but the first is "
                f"{x.dtype} of shape {x.shape[1:]}; add a transform that makes them alike"
            )
        x[number] = values
        labels.append(label)
    return _Samples(x, np.array(labels), np.repeat(np.arange(len(sizes)), sizes))


def _as_pair(sample: Any) -> tuple[np.ndarray, Any]:
    if not isinstance(sample, tuple | list) or len(sample) < 2:
        raise InputError(f"its samples must be pairs (x, y), and not {type(sample).__name__}")
    x, y = (each.numpy(force=True) if torch.is_tensor(each) else each for each in sample[:2])
    if np.size(y) != 1:
        raise InputError(f"each sample needs one label, and one has the shape {np.shape(y)}")
    if isinstance(x, Image):
        pixels = np.asarray(x if x.mode in ("L", "RGB") else x.convert("RGB"))
        x = np.atleast_3d(pixels).transpose(2, 0, 1)
    return np.asarray(x), np.asarray(y).item()
