"""Samples as lists of each patch's non-zero inputs, on the GPU."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dendsom_avalanche.kernels.cuda import runtime
from dendsom_avalanche.kernels.devices import cupy
from dendsom_avalanche.kernels.interface import Fields, Samples

_BLOCK_ENTRIES = 1 << 24


class Lists(NamedTuple):
    """The struct of that name."""

    entries: Any  # A value's bits and its position, for each non-zero input.
    spans: Any  # Where each patch's entries start and stop.


def blocks(samples: Samples, fields: Fields) -> Iterator[tuple[slice, Lists]]:
    """Yield each block's rows and its lists. Samples that are on the GPU are read in place."""
    xp, total = cupy(), samples.shape[0]
    if sparse.issparse(samples):
        entries = np.stack([samples.data.view(np.int32), samples.indices], axis=1, dtype=np.int32)
        spans = np.stack([samples.indptr[:-1], samples.indptr[1:]], axis=1, dtype=np.int64)
        yield slice(0, total), runtime.upload(Lists(entries, spans))
        return
    size = _BLOCK_ENTRIES // (fields.count * fields.inputs) + 1
    for start in range(0, total, size):
        rows = slice(start, min(start + size, total))
        pixels = xp.asarray(samples[rows])
        patches = (rows.stop - start) * fields.count
        lists = Lists(
            xp.empty((patches * fields.inputs, 2), np.int32), xp.empty((patches, 2), np.int64)
        )
        geometry = *fields.image, *fields.patch, *fields.stride, *fields.grid
        job = pixels, pixels.dtype == np.uint8, rows.stop - start, *geometry, *lists
        runtime.launch_warps("patches.cu", "list_patches", job, patches)
        yield rows, lists
