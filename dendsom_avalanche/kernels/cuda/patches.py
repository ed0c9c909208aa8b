"""Samples as lists of each patch's non-zero inputs, on the GPU."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dendsom_avalanche.kernels.cuda import runtime
from dendsom_avalanche.kernels.devices import cupy
from dendsom_avalanche.kernels.interface import Fields, Samples

_BLOCK_ENTRIES = 1 << 24
_THREADS = 128


class Lists(NamedTuple):
    """The struct of that name."""

    values: Any
    positions: Any
    starts: Any
    stops: Any


def blocks(samples: Samples, fields: Fields) -> Iterator[tuple[slice, Lists]]:
    """Yield each block's rows and its lists. Samples that are on the GPU are read in place."""
    xp, total = cupy(), samples.shape[0]
    if sparse.issparse(samples):
        ends = samples.indptr.astype(np.int64)
        lists = Lists(samples.data, samples.indices.astype(np.int32), ends[:-1], ends[1:])
        yield slice(0, total), runtime.upload(Lists(*map(np.ascontiguousarray, lists)))
        return
    size = _BLOCK_ENTRIES // (fields.count * fields.inputs) + 1
    for start in range(0, total, size):
        rows = slice(start, min(start + size, total))
        pixels = xp.asarray(samples[rows])
        patches = (rows.stop - start) * fields.count
        lists = Lists(
            xp.empty(patches * fields.inputs, np.float32),
            xp.empty(patches * fields.inputs, np.int32),
            xp.empty(patches, np.int64),
            xp.empty(patches, np.int64),
        )
        geometry = *fields.image, *fields.patch, *fields.stride, *fields.grid
        job = pixels, pixels.dtype == np.uint8, rows.stop - start, *geometry, *lists
        threads = min(_THREADS, runtime.max_threads("patches.cu", "list_patches"))
        runtime.launch("patches.cu", "list_patches", [job], (-(-patches // threads),), threads)
        yield rows, lists
