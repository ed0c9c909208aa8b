"""The GPU's maps: all of a learner's in one launch."""

from copy import copy
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu import maps as cpu
from dendsom_avalanche.kernels.cuda import patches, runtime
from dendsom_avalanche.kernels.cuda.codebook import DeviceCodebook
from dendsom_avalanche.kernels.devices import cupy
from dendsom_avalanche.kernels.interface import Samples


class Maps:
    """The `Maps` interface on CUDA kernels."""

    device = "cuda"

    def __init__(self, maps: cpu.Maps) -> None:
        self._on_cpu, self._books = maps, DeviceCodebook(maps.books, maps.layout.cosine)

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
        return self._present(
            samples, [cupy().asarray(v, np.float64) for v in (learning_rates, radii)]
        )

    def search(self, samples: Samples, threads: int) -> np.ndarray:
        return self._present(samples, None)

    def _present(self, samples: Samples, schedule: list[Any] | None) -> np.ndarray:
        layout, books, results = self._on_cpu.layout, self._books, []
        threads = min(books.padded_units, runtime.max_threads("som.cu", "present"))
        for rows, lists in patches.blocks(samples, layout.fields):
            count = rows.stop - rows.start
            winners = cupy().empty((layout.fields.count, count), np.int32)
            steps = [values[rows] for values in schedule] if schedule else [None, None]
            sizes = count, layout.fields.count, *layout.map_shape
            grid = layout.maps, 1 if schedule else books.search_blocks(count)
            job = *books.members, *lists, *steps, winners, *sizes
            runtime.launch("som.cu", "present", [job], grid, threads, books.shared_bytes)
            results.append(winners)
        # Fetching waits for the kernels, so the caller may then reuse the samples on any stream.
        return np.concatenate([winners.get() for winners in results], axis=1).T
