"""A stream of arrays as an Avalanche benchmark.

Avalanche's own builders sort each experience by class, drop leftover classes and reseed torch.
"""

import numpy as np
import torch
from avalanche.benchmarks import (
    CLExperience,
    CLScenario,
    DatasetExperience,
    EagerCLStream,
    with_classes_timeline,
    with_task_labels,
)
from avalanche.benchmarks.utils import (
    AvalancheDataset,
    DataAttribute,
    TaskAwareClassificationDataset,
)
from avalanche.benchmarks.utils.flat_data import ConstantSequence

from dendsom_avalanche.data import Part, Stream
from dendsom_avalanche.data.images import as_floats

_READERS = 256  # The process itself and its loader's workers, each of which has its own counter.


class _Labels(DataAttribute):
    """Precomputes its unique values, which Avalanche would find by reading each label in turn."""

    def __init__(self, labels: np.ndarray, name: str, use_in_getitem: bool = False) -> None:
        self._distinct = set(values := labels.tolist())
        if len(self._distinct) == 1:  # `nc_benchmark`'s type, so that the two can be concatenated.
            values = ConstantSequence(values[0], len(values))
        super().__init__(values, name, use_in_getitem)

    @property
    def uniques(self) -> set[int]:
        return self._distinct


class Source(torch.utils.data.Dataset):
    """The arrays behind one experience. It counts the samples that are read from it."""

    def __init__(self, part: Part, counters: torch.Tensor) -> None:
        self._part, self._counters = part, counters
        self.dataset = TaskAwareClassificationDataset(
            [self],
            data_attributes=[
                _Labels(part.y, "targets"),
                _Labels(part.task, "targets_task_labels", use_in_getitem=True),
            ],
        )

    @property
    def reads(self) -> int:
        return int(self._counters.sum())

    def __len__(self) -> int:
        return len(self._part)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        self._count(1)
        return torch.tensor(as_floats(self._part[index].x)), int(self._part.y[index])

    def read(self, rows: slice | np.ndarray) -> list[np.ndarray]:
        """Copies of some samples, their labels and their task labels, with pixels as stored."""
        part = self._part[rows]
        batch = [np.require(column, None, ["C", "O"]) for column in (part.x, part.y, part.task)]
        self._count(len(batch[0]))
        return batch

    def release(self) -> None:
        """Free the arrays now. A benchmark has reference cycles, so it is freed much later."""
        del self._part, self._counters

    def _count(self, samples: int) -> None:
        worker = torch.utils.data.get_worker_info()
        self._counters.numpy()[(worker.id + 1) % _READERS if worker else 0] += samples


class _Experience(DatasetExperience):
    """Its dataset can be replaced, as in `nc_benchmark`. BiC does that."""

    @DatasetExperience.dataset.setter
    def dataset(self, dataset: AvalancheDataset) -> None:
        self._dataset = dataset


def make_benchmark(stream: Stream) -> CLScenario:
    """A benchmark with `train_stream` and `test_stream`, which keeps the order of the samples."""
    streams = [_experiences("train", stream.train), _experiences("test", stream.test)]
    benchmark = with_task_labels(with_classes_timeline(CLScenario(streams)))
    for experience in (*benchmark.train_stream, *benchmark.test_stream):
        # MultiHeadClassifier needs a list, and the confusion-matrix image a benchmark.
        experience.classes_in_this_experience = sorted(experience.classes_in_this_experience)
        experience.benchmark = benchmark

    # Strategies that were written for `nc_benchmark`, such as ICaRL, read these.
    new_classes = [
        sorted({*experience.classes_in_this_experience} - experience.previous_classes)
        for experience in benchmark.train_stream
    ]
    benchmark.classes_order = [label for classes in new_classes for label in classes]
    benchmark.n_classes_per_exp = list(map(len, new_classes))
    benchmark.n_classes, benchmark.n_experiences = len(benchmark.classes_order), len(new_classes)
    return benchmark


def _experiences(name: str, parts: list[Part]) -> EagerCLStream:
    # In shared memory, so that the reads of a loader's workers count too.
    counters = torch.zeros(len(parts), _READERS, dtype=torch.int64).share_memory_()
    experiences = []
    for number, source in enumerate(map(Source, parts, counters, strict=True)):
        experiences.append(_Experience(dataset=source.dataset, current_experience=number))
        experiences[-1].source = source
    return EagerCLStream(name, experiences)


def source_of(experience: CLExperience, dataset: AvalancheDataset) -> Source | None:
    """The arrays of an experience, if it is one of ours and `dataset` is its own."""
    source = getattr(experience, "source", None)
    return source if isinstance(source, Source) and source.dataset is dataset else None
