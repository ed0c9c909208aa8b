"""A stream of arrays as an Avalanche benchmark.

Avalanche's own builders sort each experience by class, drop leftover classes and reseed torch.
"""

from typing import Any

import numpy as np
import torch
from avalanche.benchmarks import (
    CLScenario,
    benchmark_from_datasets,
    with_classes_timeline,
    with_task_labels,
)
from avalanche.benchmarks.utils import DataAttribute, TaskAwareClassificationDataset

from dendsom_avalanche.data import Part, Stream
from dendsom_avalanche.data.images import as_floats


class _Labels(DataAttribute):
    """Knows its distinct values, which Avalanche would find by fetching each label in turn."""

    def __init__(self, labels: np.ndarray, name: str, use_in_getitem: bool = False) -> None:
        super().__init__(values := labels.tolist(), name, use_in_getitem)
        self._distinct = set(values)

    @property
    def uniques(self) -> set[int]:
        return self._distinct


class Source(torch.utils.data.Dataset):
    """The arrays behind one experience. It counts the samples that are read from it."""

    def __init__(self, part: Part) -> None:
        self._part = part
        self.reads = 0
        self.dataset = TaskAwareClassificationDataset(
            [self],
            data_attributes=[
                _Labels(part.y, "targets"),
                _Labels(part.task, "targets_task_labels", use_in_getitem=True),
            ],
        )

    def __len__(self) -> int:
        return len(self._part)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        self.reads += 1
        return torch.tensor(as_floats(self._part[index].x)), int(self._part.y[index])

    def read(self, rows: slice | np.ndarray) -> list[np.ndarray]:
        """Copies of some samples, their answers and their task labels, with pixels as stored."""
        part = self._part[rows]
        batch = [np.require(column, None, ["C", "O"]) for column in (part.x, part.y, part.task)]
        self.reads += len(batch[0])
        return batch

    def release(self) -> None:
        """Let go of the arrays. A benchmark has cycles, and is itself freed much later."""
        del self._part


def make_benchmark(stream: Stream) -> CLScenario:
    """A benchmark with `train_stream` and `test_stream`, which keeps the order of the samples."""
    sources = {"train": list(map(Source, stream.train)), "test": list(map(Source, stream.test))}
    datasets = {name: [source.dataset for source in group] for name, group in sources.items()}
    benchmark = with_task_labels(with_classes_timeline(benchmark_from_datasets(**datasets)))
    for name, group in sources.items():
        for experience, source in zip(benchmark.streams[name], group, strict=True):
            experience.source = source
            # MultiHeadClassifier needs a list, and the confusion-matrix image a benchmark.
            experience.classes_in_this_experience = sorted(experience.classes_in_this_experience)
            experience.benchmark = benchmark
    return benchmark


def source_of(experience: Any) -> Source | None:
    """The arrays of an experience, if it is one of ours and still has its own dataset."""
    source = getattr(experience, "source", None)
    return source if isinstance(source, Source) and source.dataset is experience.dataset else None
