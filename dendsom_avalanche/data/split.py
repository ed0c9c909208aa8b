"""The Split protocol: each task brings classes that no earlier task had."""

from collections.abc import Sequence

import numpy as np

from dendsom_avalanche.data.dataset import Dataset
from dendsom_avalanche.data.stream import Part, Stream
from dendsom_avalanche.errors import InputError


def split(
    dataset: Dataset,
    scenario: str,
    random: np.random.Generator,
    *,
    tasks: int,
    class_order: str | int | Sequence[object] = "fixed",
    first_task: int | None = None,
) -> Stream:
    """Divide the classes among tasks. If they do not divide evenly, the first tasks get one more.

    In the "task" and "class" scenarios the target is the class, and only "task" gives task labels.
    In "domain" the target is the class's position within its task.
    `class_order` is "fixed" (sorted), "shuffled", a seed as PyCIL takes it, or a list of all the
    dataset's labels. With `first_task`, the first task has that many classes, and the other tasks
    divide the rest.
    """
    class_random, sample_random = random.spawn(2)
    groups = _divide(_class_order(dataset, class_order, class_random), tasks, first_task)
    _check_test_samples(dataset, groups)
    targets = np.arange(len(dataset.classes))
    if scenario == "domain":
        for classes in groups:
            targets[classes] = np.arange(len(classes))

    def part(x: np.ndarray, y: np.ndarray, task: int, shuffle: bool) -> Part:
        indices = np.flatnonzero(np.isin(y, groups[task]))
        if shuffle:
            sample_random.shuffle(indices)
        task_label = task if scenario == "task" else 0
        return Part(x, targets[y[indices]], np.full(len(indices), task_label), indices)

    return Stream(
        train=[part(dataset.train_x, dataset.train_y, task, shuffle=True) for task in range(tasks)],
        test=[part(dataset.test_x, dataset.test_y, task, shuffle=False) for task in range(tasks)],
        keeps_classes=scenario != "domain",
    )


def _divide(classes: np.ndarray, tasks: int, first: int | None) -> list[np.ndarray]:
    if first is None:
        if not 1 <= tasks <= len(classes):
            raise InputError(f"cannot split {len(classes)} classes into {tasks} tasks")
        return np.array_split(classes, tasks)
    if first >= len(classes):
        raise InputError(f"a first task of {first} classes leaves none of the {len(classes)}")
    if not 2 <= tasks <= len(classes) - first + 1:
        raise InputError(
            f"a first task of {first} classes leaves {len(classes) - first}, so --tasks, which "
            f"counts the first too, must be from 2 to {len(classes) - first + 1}, not {tasks}"
        )
    return [classes[:first], *np.array_split(classes[first:], tasks - 1)]


def _check_test_samples(dataset: Dataset, groups: list[np.ndarray]) -> None:
    is_tested = np.bincount(dataset.test_y, minlength=len(dataset.classes)) > 0
    for task, classes in enumerate(groups, 1):
        if not is_tested[classes].any():
            label = dataset.classes.tolist()[classes[0]]
            count = np.count_nonzero(dataset.train_y == classes[0])
            raise InputError(
                f"task {task} has no {dataset.test_name} samples: its class {label!r} has only "
                f"{count:,} for training and none held out; add samples, or choose fewer --tasks"
            )


def _class_order(
    dataset: Dataset, order: str | int | Sequence[object], random: np.random.Generator
) -> np.ndarray:
    labels = dataset.classes.tolist()
    if order == "fixed":
        return np.arange(len(labels))
    if order == "shuffled":
        return random.permutation(len(labels))
    if isinstance(order, int):
        return np.random.RandomState(order).permutation(len(labels))
    if dataset.classes.dtype.kind == "U":  # Text such as 1 and 01 may look like numbers.
        order = list(map(str, order))
    else:
        order = [int(str(name)) if str(name).lstrip("-").isdecimal() else name for name in order]
    if len(order) != len(labels) or set(order) != set(labels):
        raise InputError(f"class_order must be 'fixed', 'shuffled', a seed or an order of {labels}")
    return np.array([labels.index(label) for label in order])
