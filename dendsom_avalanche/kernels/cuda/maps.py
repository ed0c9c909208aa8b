"""The GPU's maps: all of a learner's train at once."""

from copy import copy
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu import maps as cpu
from dendsom_avalanche.kernels.cuda import patches, runtime
from dendsom_avalanche.kernels.cuda.codebook import DeviceCodebook
from dendsom_avalanche.kernels.cuda.partition import Partition, partition
from dendsom_avalanche.kernels.devices import cupy
from dendsom_avalanche.kernels.interface import Samples

_KERNEL = "som.cu", "train_maps"


class Maps:
    """The `Maps` interface on CUDA kernels."""

    device = "cuda"

    def __init__(self, maps: cpu.Maps, plan: Partition | None = None) -> None:
        layout, max_threads = maps.layout, runtime.max_threads(*_KERNEL)
        self._partition = plan or partition(
            layout.maps, layout.units, layout.fields.inputs, max_threads
        )
        self._on_cpu, self._books = maps, DeviceCodebook(maps.books, layout.cosine)

    def __reduce__(self) -> tuple[Any, ...]:
        return copy, (self.to_cpu(),)  # So that it loads where there is no GPU.

    def to_cpu(self) -> cpu.Maps:
        self._on_cpu.books = self._books.to_cpu()
        return self._on_cpu

    def weights(self) -> np.ndarray:
        return self.to_cpu().weights()

    def state(self) -> dict[str, np.ndarray]:
        return self.to_cpu().state()

    def train(
        self, samples: Samples, learning_rates: np.ndarray, radii: np.ndarray, threads: int
    ) -> np.ndarray:
        xp, layout, plan, results = cupy(), self._on_cpu.layout, self._partition, []
        schedule = [xp.asarray(values, np.float64) for values in (learning_rates, radii)]
        for rows, lists in patches.blocks(samples, layout.fields):
            count = rows.stop - rows.start
            results.append(xp.empty((layout.fields.count, count), np.int32))
            inputs = *plan.workspace(layout.maps), *lists, *(values[rows] for values in schedule)
            sizes = count, layout.fields.count, layout.maps, *layout.map_shape
            for maps in plan.launches(layout.maps):
                job = *self._books.members, *inputs, results[-1], *sizes, maps.start
                plan.launch(_KERNEL, [job], len(maps))
        # Fetching waits for the kernels, so the caller may then reuse the samples on any stream.
        return runtime.download_joined(results).T

    def search(self, samples: Samples, threads: int) -> np.ndarray:
        [winners] = self._books.search(samples, self._on_cpu.layout.fields)
        return winners.T
