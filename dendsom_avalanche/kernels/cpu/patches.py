"""Samples as lists of their non-zero inputs, which is all that a step needs to touch.

An image is cut into vertical strips, one per column of fields, and each strip is listed row by
row. A patch is then one slice of its strip's list, shared with the patches above and below it.

Where most inputs are not zero, the zeros are listed too. That changes no sum, and gives all patches
the same shape.
"""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.jit import helper

BLOCK_SAMPLES = 256
"""An array's samples are listed in blocks of at most so many."""


class Strips(NamedTuple):
    """The listed inputs of a block of samples."""

    values: np.ndarray
    positions: np.ndarray  # Input numbers, counted as if a patch began at the top of the image.
    row_starts: np.ndarray  # (strips, samples, image rows + 1)
    patch_height: int
    patch_width: int
    dense: bool  # If so, zeros are listed, and `positions` are those of any one patch.


class Patch(NamedTuple):
    """The listed inputs of one field: `values[k]` belongs to input `positions[k] - shift`."""

    values: np.ndarray
    positions: np.ndarray
    shift: int
    dense: bool
    turn: int  # Its place among the dense patches of a block.


@helper
def cut_patch(strips: Strips, strip: int, sample: int, top: int, turn: int) -> Patch:
    start = strips.row_starts[uintp(strip), sample, uintp(top)]
    stop = strips.row_starts[uintp(strip), sample, uintp(top + strips.patch_height)]
    if strips.dense:
        return Patch(strips.values[start:stop], strips.positions, 0, True, turn)
    shift = top * strips.patch_width
    return Patch(strips.values[start:stop], strips.positions[start:stop], shift, False, 0)
