"""Maps each task's labels to the classes of a classifier."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from avalanche.benchmarks import CLExperience, CLStream
from avalanche.benchmarks.utils import AvalancheDataset

from dendsom_avalanche.strategies.feeding import task_labels_of


class TaskLabels:
    """Gives each (task, label) a class of a classifier that knows nothing of tasks.

    The class is the label itself, unless another task has that already.
    """

    def __init__(self) -> None:
        self.classes: dict[int, dict[int, int]] = defaultdict(dict)
        """By task, and then by label."""
        self.taken: set[int] = set()

    def add(self, pairs: Iterable[tuple[int, int]]) -> None:
        for task, label in sorted(set(pairs)):
            if label not in self.classes[task]:
                self.classes[task][label] = max(self.taken) + 1 if label in self.taken else label
                self.taken.add(self.classes[task][label])

    def encode(self, tasks: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Pairs that are new are added."""
        classes = np.empty_like(labels)
        for task in np.unique(tasks).tolist():
            present, inverse = np.unique(labels[tasks == task], return_inverse=True)
            self.add((task, label) for label in present.tolist())
            classes[tasks == task] = np.array([self.classes[task][y] for y in present])[inverse]
        return classes


def whole_stream(experience: CLExperience) -> CLStream | None:
    """The stream that an experience comes from, before any slicing. None if it is a generator."""
    origin = getattr(experience, "origin_experience", None) or experience
    stream = origin.origin_stream
    benchmark = getattr(origin, "benchmark", None) or stream.benchmark
    stream = benchmark.streams.get(stream.name, stream) if benchmark else stream
    return stream if hasattr(stream, "__len__") else None


def tasks_and_labels(dataset: AvalancheDataset, read_samples: bool) -> Iterator[tuple[int, int]]:
    """Yield a dataset's (task, label) pairs. Without `targets`, only if `read_samples`."""
    if hasattr(dataset, "targets"):
        tasks = getattr(dataset, "targets_task_labels", None)
        if tasks is None or len(tasks.uniques) == 1:
            task = 0 if tasks is None else int(tasks[0])
            yield from ((task, int(label)) for label in dataset.targets.uniques)
        else:
            yield from zip(map(int, tasks), map(int, dataset.targets), strict=True)
    elif read_samples:
        for index in range(len(dataset)):
            batch = dataset.collate_fn([dataset[index]])
            yield int(task_labels_of(batch, dataset)), int(batch[1])
