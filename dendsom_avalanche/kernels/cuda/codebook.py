"""A codebook on the GPU, and the shape of the thread blocks that work on it."""

from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu.codebook import Codebook, realigned
from dendsom_avalanche.kernels.cuda import runtime
from dendsom_avalanche.kernels.devices import cupy

_SAMPLES_PER_SEARCH_BLOCK = 32  # Fewer would not repay loading a map into shared memory.
_BLOCKS_PER_PROCESSOR = 8


class DeviceCodebook:
    def __init__(self, books: Codebook, cosine: bool) -> None:
        self._arrays = runtime.upload(books)
        self._maps, self.padded_units = books.scales.shape
        needed = runtime.REDUCTION_BYTES + books.vectors[0].nbytes
        fits = needed <= runtime.shared_memory_limit()
        self.shared_bytes = needed if fits else runtime.REDUCTION_BYTES
        dots = cupy().empty(books.scales.shape, np.float32)
        inputs = books.vectors.shape[2]
        self.members: list[Any] = [*self._arrays, dots, self.padded_units, inputs, cosine, fits]
        """Those of the struct `Codebook`."""

    def to_cpu(self) -> Codebook:
        return realigned(runtime.download(self._arrays))

    def search_blocks(self, samples: int) -> int:
        """Among how many blocks each map's search is divided."""
        limit = _BLOCKS_PER_PROCESSOR * runtime.device_limit("MultiProcessorCount") // self._maps
        return max(1, min(limit, samples // _SAMPLES_PER_SEARCH_BLOCK))
