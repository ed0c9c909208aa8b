"""Whole minibatches straight from a benchmark's arrays.

Avalanche's loaders fetch one sample at a time, which is slower than the kernels that they feed.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from avalanche.benchmarks import CLExperience
from avalanche.benchmarks.utils import AvalancheDataset
from avalanche.training.templates import SupervisedTemplate
from torch.utils.data import DataLoader

from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.strategies.benchmark import source_of

_LOADER_OPTIONS = "num_workers", "pin_memory", "persistent_workers", "drop_last"


class Samples(Protocol):
    """Anything that reads rows by index, as arrays of inputs, labels and any other fields."""

    def __len__(self) -> int: ...

    def read(self, rows: slice | np.ndarray) -> list[np.ndarray]: ...


class DatasetSamples:
    """Any Avalanche dataset as `Samples`, with its transforms."""

    def __init__(self, dataset: AvalancheDataset) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset)

    def read(self, rows: slice | np.ndarray) -> list[np.ndarray]:
        indices = range(len(self))[rows] if isinstance(rows, slice) else rows.tolist()
        batch = self._dataset.collate_fn([self._dataset[index] for index in indices])
        return [field.numpy(force=True) for field in batch]


def samples_of(experience: CLExperience, dataset: AvalancheDataset) -> Samples:
    """Return `dataset` as `Samples`, read from the experience's arrays if it is unchanged."""
    return source_of(experience, dataset) or DatasetSamples(dataset)


def task_labels_of(batch: Sequence[torch.Tensor], dataset: AvalancheDataset) -> torch.Tensor:
    """The task labels in a minibatch of `dataset`, or zeros if it has none."""
    # A sample ends with these attributes. Avalanche has no public way to list them.
    fields = [name for name, field in dataset._data_attributes.items() if field.use_in_getitem]
    if "targets_task_labels" not in fields:
        return torch.zeros_like(batch[1])
    return batch[fields.index("targets_task_labels") - len(fields)]


class Minibatches:
    """A loader of whole batches.

    Parameters
    ----------
    samples : Samples
    size : int
        The batch size.
    order : ndarray of int, optional
        The rows to read. By default all, in turn.
    shuffler : torch.Generator, optional
        With it, epochs after the first are shuffled.
    raw_pixels : bool, default=False
        Whether uint8 inputs stay uint8. Otherwise they become floats from 0 to 1.
    """

    def __init__(
        self,
        samples: Samples,
        size: int,
        *,
        order: np.ndarray | None = None,
        shuffler: torch.Generator | None = None,
        raw_pixels: bool = False,
    ) -> None:
        self._samples, self._size, self._order = samples, size, order
        self._shuffler, self._raw_pixels = shuffler, raw_pixels
        self._count = len(samples if order is None else order)
        self._epochs = 0

    def __len__(self) -> int:
        return -(-self._count // self._size)

    def __iter__(self) -> Iterator[list[torch.Tensor]]:
        order = self._order
        if self._shuffler and self._epochs:
            permutation = torch.randperm(self._count, generator=self._shuffler).numpy()
            order = permutation if order is None else order[permutation]
        self._epochs += 1
        for start in range(0, self._count, self._size):
            rows = slice(start, start + self._size)
            x, *labels = self._samples.read(rows if order is None else order[rows])
            yield list(map(torch.from_numpy, (x if self._raw_pixels else as_floats(x), *labels)))


class ArrayFedTemplate(SupervisedTemplate):
    """Avalanche's supervised loop, fed from arrays unless a plugin has replaced the dataset."""

    _raw_pixels = False
    _shuffler: torch.Generator
    adapted_dataset: AvalancheDataset
    dataloader: Iterable[Any]

    @property
    def mb_task_id(self) -> torch.Tensor:
        """Avalanche's returns the batch's last field, even if that is no task label."""
        return task_labels_of(self.mbatch, self.adapted_dataset)

    def train_dataset_adaptation(self, **kwargs: Any) -> None:
        self.adapted_dataset = self._with_transforms("train")

    def eval_dataset_adaptation(self, **kwargs: Any) -> None:
        self.adapted_dataset = self._with_transforms("eval")

    def make_train_dataloader(self, shuffle: bool = True, **kwargs: Any) -> None:
        if not self._use_array_loader(self.train_mb_size, shuffle):
            # Avalanche's loader shows some samples twice, to balance tasks.
            self.dataloader = DataLoader(
                self.adapted_dataset,
                batch_size=self.train_mb_size,
                shuffle=shuffle,
                generator=self._shuffler,
                collate_fn=self.adapted_dataset.collate_fn,
                **{name: kwargs[name] for name in _LOADER_OPTIONS if name in kwargs},
            )

    def make_eval_dataloader(self, **kwargs: Any) -> None:
        if not self._use_array_loader(self.eval_mb_size, shuffle=False):
            super().make_eval_dataloader(**kwargs)

    def _with_transforms(self, group: str) -> AvalancheDataset:
        """Our datasets have no transforms. A copy would fail `source_of`'s test of identity."""
        dataset = self.experience.dataset
        return dataset if source_of(self.experience, dataset) else dataset.with_transforms(group)

    def _use_array_loader(self, size: int, shuffle: bool) -> bool:
        source = source_of(self.experience, self.adapted_dataset)
        if source is None:
            return False
        shuffler = self._shuffler if shuffle else None
        self.dataloader = Minibatches(source, size, shuffler=shuffler, raw_pixels=self._raw_pixels)
        return True
