"""A codebook on the GPU, and the search that maps and networks share."""

from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu.codebook import Codebook, realigned
from dendsom_avalanche.kernels.cuda import patches, runtime
from dendsom_avalanche.kernels.devices import cupy
from dendsom_avalanche.kernels.interface import Fields, Samples


class DeviceCodebook:
    def __init__(self, books: Codebook, cosine: bool) -> None:
        self._arrays = runtime.upload(books)
        self._maps, padded_units = books.scales.shape
        self.members: list[Any] = [*self._arrays, padded_units, books.vectors.shape[2], cosine]
        """Those of the struct `Codebook`."""

    def to_cpu(self) -> Codebook:
        return realigned(runtime.download(self._arrays))

    def search(self, samples: Samples, fields: Fields, details: bool = False) -> list[np.ndarray]:
        """The winners, and with `details` the runners-up and distances, as (fields, samples)."""
        dtypes, results = (np.int32, np.int32, np.float32) if details else (np.int32,), []
        for rows, lists in patches.blocks(samples, fields):
            count = rows.stop - rows.start
            results.append([cupy().empty((fields.count, count), dtype) for dtype in dtypes])
            outputs = [*results[-1], None, None][:3]
            job = *self.members, *lists, *outputs, count, fields.count, self._maps
            runtime.launch_warps("search.cu", "search", job, count * fields.count)
        return [runtime.download_joined(blocks) for blocks in zip(*results, strict=True)]
