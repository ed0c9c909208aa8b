"""Measures a trained strategy's state and stored samples by inspecting its attributes."""

import math
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from avalanche.benchmarks import CLExperience, CLStream
from avalanche.benchmarks.utils import AvalancheDataset
from avalanche.training.plugins import EvaluationPlugin
from avalanche.training.templates import SupervisedTemplate

from dendsom_avalanche import disk
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.registry import Method, Stream

# Code, logs, the benchmark itself, and the optimiser, which could be dropped between tasks.
_NOT_STATE = (
    *(type, ModuleType, FunctionType),
    *(EvaluationPlugin, CLExperience, CLStream, torch.optim.Optimizer),
)
_STATISTICS_PER_CLASS = 4  # SampleCounts such as a mean and a variance, which are no samples.
_CHUNK_VALUES = 1 << 22


class SampleCounts(NamedTuple):
    """How many rows as large as a sample a strategy keeps."""

    in_datasets: int
    in_arrays: int
    """The training samples in arrays that are not also in datasets."""
    unexplained: int


class Footprint:
    """The arrays, tensors and datasets reachable from a trained strategy."""

    def __init__(self, strategy: SupervisedTemplate, method: Method, stream: Stream) -> None:
        self._stream, self._sample = stream, stream.train[0][0].x
        data = list(_reachable_data(strategy))
        self._datasets = [value for value in data if isinstance(value, AvalancheDataset)]
        self._arrays = [value for value in data if not isinstance(value, AvalancheDataset)]
        self._in_datasets = sum(map(len, self._datasets))
        self.declared = method.stored_samples(strategy) if method.stored_samples else None
        """The method's own count of the samples that are not in datasets."""

    @property
    def state_bytes(self) -> int:
        return sum(array.nbytes for array in self._arrays) + self._in_datasets * self._sample.nbytes

    @property
    def stored_samples(self) -> int | None:
        """None if it declares no count, and keeps rows that may be samples in another form."""
        if self.declared is not None:
            return self._in_datasets + self.declared
        classes = max(int(part.y.max()) for part in self._stream.train) + 1
        if self.rows.unexplained > _STATISTICS_PER_CLASS * classes:
            return None
        return self.rows.in_datasets + self.rows.in_arrays

    @cached_property
    def rows(self) -> SampleCounts:
        """Training samples are known by their values, and count once wherever they are held."""
        if not self._datasets and not any(map(self._has_rows, self._arrays)):
            return SampleCounts(0, 0, 0)
        size = self._sample.size
        parts = self._stream.train
        blocks = (part[rows].x for part in parts for rows in disk.blocks(part[:1].x, len(part)))
        training = Counter(digest for block in blocks for digest in _digests(block, size))
        inputs = (torch.as_tensor(data[i][0]) for data in self._datasets for i in range(len(data)))
        held = Counter(digest for x in inputs if x.numel() == size for digest in _digests(x, size))
        repeats = sum(count - training[d] for d, count in held.items() if 0 < training[d] < count)

        weights = {tuple(a.shape) for a in self._arrays if isinstance(a, torch.nn.Parameter)}
        # The shapes of copies or importances of weights, also flattened, and of a covariance.
        explained = weights | {(math.prod(shape),) for shape in weights} | {(size, size)}
        copies, unexplained = Counter[int](), 0
        for array in filter(self._has_rows, self._arrays):
            for digest in _digests(array, size):
                if digest in training:
                    copies[digest] += 1
                elif tuple(array.shape) not in explained:
                    unexplained += 1
        return SampleCounts(
            self._in_datasets - repeats, (copies & (training - held)).total(), unexplained
        )

    def _has_rows(self, array: Any) -> bool:
        trailing = {math.prod(array.shape[axis:]) for axis in range(array.ndim)}
        is_numeric = isinstance(array, torch.Tensor) or array.dtype.kind in "biuf"
        is_weight = isinstance(array, torch.nn.Parameter)
        return self._sample.size in trailing and is_numeric and not is_weight


def _digests(array: Any, size: int) -> Iterator[int]:
    """Hash each row in float16, but skip rows of zeros, such as those of an unfilled buffer."""
    rows = array.reshape(-1, size)
    for start in range(0, len(rows), step := _CHUNK_VALUES // size + 1):
        chunk = rows[start : start + step]
        if not isinstance(chunk, torch.Tensor):
            chunk = torch.tensor(as_floats(chunk).astype(np.float32))
        chunk = (chunk / 255 if chunk.dtype == torch.uint8 else chunk).half().numpy(force=True)
        yield from (hash(row.tobytes()) for row in chunk[chunk.view(np.uint16).any(axis=1)])


def _reachable_data(root: Any) -> Iterator[Any]:
    seen: dict[int, Any] = {}  # Holds each object, so that no id is used twice.
    pending = [root]
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, _NOT_STATE):
            continue
        seen[id(value)] = value
        if isinstance(value, np.ndarray | torch.Tensor | AvalancheDataset):
            yield value
        elif isinstance(value, bytes | bytearray):
            yield np.frombuffer(value, np.uint8)
        elif isinstance(value, list) and value and all(type(each) is float for each in value):
            yield np.array(value)
        elif isinstance(value, dict):
            pending.extend(value.values())
        elif isinstance(value, list | tuple | set | deque):
            pending.extend(value)
        else:
            with suppress(TypeError):  # Open files and the like have no state.
                pending.append(value.__getstate__())  # Leaves out caches, as saving would.
