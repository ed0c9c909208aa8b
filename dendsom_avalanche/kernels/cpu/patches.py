"""Patches as lists of their non-zero inputs, which are all that a step needs.

For each column of the grid of fields, the pixels that it covers are packed row by row, as in a CSR
matrix. A patch is then one slice of that list, and overlaps with the patches above and below it.

If most inputs are non-zero, the zeros are packed too. No sum changes, and all patches then have the
same length and positions.
"""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.jit import inlined

BLOCK_SAMPLES = 256
"""The most samples of a dense array that are packed at once."""


class PackedPatches(NamedTuple):
    """The patches of a block of samples."""

    values: np.ndarray
    positions: np.ndarray  # Input indices, as if the patch began at the top of the image.
    row_starts: np.ndarray  # (field columns, samples, image rows + 1)
    patch_height: int
    patch_width: int
    dense: bool  # Whether zeros are included. All patches then share `positions`.


class Patch(NamedTuple):
    """The inputs of one field: `values[k]` belongs to input `positions[k] - shift`."""

    values: np.ndarray
    positions: np.ndarray
    shift: int
    dense: bool
    step: int  # Its index among the dense patches that one map sees in a block.


@inlined
def get_patch(patches: PackedPatches, column: int, sample: int, top: int, step: int) -> Patch:
    start = patches.row_starts[uintp(column), sample, uintp(top)]
    stop = patches.row_starts[uintp(column), sample, uintp(top + patches.patch_height)]
    if patches.dense:
        return Patch(patches.values[start:stop], patches.positions, 0, True, step)
    shift = top * patches.patch_width
    return Patch(patches.values[start:stop], patches.positions[start:stop], shift, False, 0)
