"""Samples as lists of their non-zero inputs, which is all that a step needs to touch.

An image is cut into vertical strips, one per column of fields, and each strip is listed row by
row. A patch is then one slice of its strip's list, shared with the patches above and below it.

Where zeros are few they are listed too, which changes no sum, and all patches have the same shape.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import uint64, uintp

from dendsom_avalanche.kernels.cpu.jit import helper, kernel
from dendsom_avalanche.kernels.cpu.lanes import RUN, SEVERAL, copy_run, count_bits
from dendsom_avalanche.kernels.interface import Fields, Samples

# A block repays loading each map into the first-level cache, and itself fits the second.
BLOCK_SAMPLES = 256
_BLOCK_ENTRIES = 1 << 19


class Strips(NamedTuple):
    """The non-zero inputs of a block of samples."""

    values: np.ndarray
    positions: np.ndarray  # Input numbers, counted as if a patch began at the top of the image.
    row_starts: np.ndarray  # (strips, samples, image rows + 1)
    patch_height: int
    patch_width: int
    dense: bool  # If so, zeros are listed, and `positions` are those of any one patch.


class Patch(NamedTuple):
    """The non-zero inputs of one field: `values[k]` belongs to input `positions[k] - shift`."""

    values: np.ndarray
    positions: np.ndarray
    shift: int
    dense: bool
    turn: int  # Its place among the dense patches of a block.


class _NonZeros(NamedTuple):
    """The non-zero pixels of a block in memory order, and an index into them."""

    values: np.ndarray
    pixels: np.ndarray
    words: np.ndarray  # One bit per pixel.
    before_word: np.ndarray


@helper
def cut_patch(strips: Strips, strip: int, sample: int, top: int, turn: int) -> Patch:
    start = strips.row_starts[uintp(strip), sample, uintp(top)]
    stop = strips.row_starts[uintp(strip), sample, uintp(top + strips.patch_height)]
    if strips.dense:
        return Patch(strips.values[start:stop], strips.positions, 0, True, turn)
    shift = top * strips.patch_width
    return Patch(strips.values[start:stop], strips.positions[start:stop], shift, False, 0)


def blocks(samples: Samples, fields: Fields, columns: range) -> Iterator[tuple[slice, Strips]]:
    """Yield each block's rows and its strips for some columns of fields, in reused buffers."""
    if not isinstance(samples, np.ndarray):
        yield slice(0, None), _sparse_strips(samples)
        return
    channels, height, _ = fields.image
    entries = len(columns) * channels * height * fields.patch[1]
    size = min(len(samples), BLOCK_SAMPLES, _BLOCK_ENTRIES // max(entries, samples.shape[1]) + 1)
    strip_lists, pixel_lists = _lists(size * entries), _lists(size * samples.shape[1])
    lefts = np.array(columns) * fields.stride[1]
    divisor = np.float32(255 if samples.dtype == np.uint8 else 1)
    is_whole = fields == Fields.whole(samples.shape[1])
    for start in range(0, len(samples), size):
        block = samples[start : start + size]
        pixels = block.reshape(-1)
        row_starts = np.empty((len(columns), len(block), height + 1), np.uint32)
        if len(block) >= SEVERAL and _is_dense(pixels):
            floats = strip_lists[0] if is_whole else pixel_lists[0]
            np.divide(pixels, divisor, out=floats[: len(pixels)])
            strips = Strips(strip_lists[0], _positions(fields), row_starts, *fields.patch, True)
            if is_whole:
                row_starts[0] = (np.arange(len(block))[:, None] + [0, 1]) * entries
            else:
                _copy_strips(floats, fields.image, lefts, strips)
        else:
            pixels.flags.writeable = False  # Or Numba would compile once for each of two kinds.
            words = np.zeros(len(pixels) // 64 + 1, "<u8")
            bits = np.packbits(pixels != 0, bitorder="little")
            words.view(np.uint8)[: len(bits)] = bits
            non_zeros = _NonZeros(*pixel_lists, words, np.empty(len(words), np.int64))
            strips = Strips(*strip_lists, row_starts, *fields.patch, False)
            _list_non_zeros(pixels, divisor, non_zeros)
            _cut_strips(non_zeros, fields.image, lefts, strips)
        yield slice(start, start + size), strips


def _is_dense(pixels: np.ndarray) -> bool:
    glance = pixels[::61]
    return np.count_nonzero(glance) > 0.5 * len(glance)


@lru_cache(maxsize=16)
def _positions(fields: Fields) -> np.ndarray:
    inputs = np.arange(fields.inputs, dtype=np.uint32).reshape(-1, *fields.patch)
    return inputs.swapaxes(0, 1).flatten()


def _lists(length: int) -> tuple[np.ndarray, np.ndarray]:
    # `copy_run` goes past the last entry.
    return np.empty(length + RUN, np.float32), np.empty(length + RUN, np.uint32)


def _sparse_strips(matrix: Samples) -> Strips:
    row_starts = np.empty((1, matrix.shape[0], 2), np.uint32)
    row_starts[0, :, 0], row_starts[0, :, 1] = matrix.indptr[:-1], matrix.indptr[1:]
    values = np.require(matrix.data, requirements=("C", "W"))
    positions = np.require(matrix.indices, np.int32, ("C", "W")).view(np.uint32)
    return Strips(values, positions, row_starts, 1, matrix.shape[1], False)


@kernel
def _list_non_zeros(pixels: np.ndarray, divisor: float, out: _NonZeros) -> None:
    count = 0
    for word in range(len(out.words)):
        out.before_word[word] = count
        bits = out.words[word]
        while bits:
            pixel = uintp(64 * word + count_bits(~bits & (bits - uint64(1))))
            out.values[uintp(count)], out.pixels[uintp(count)] = pixels[pixel], pixel
            count += 1
            bits &= bits - uint64(1)
    for entry in range(count):
        out.values[entry] /= divisor


@helper
def _count_before(non_zeros: _NonZeros, pixel: int) -> int:
    word, lower = uintp(pixel >> 6), (uint64(1) << uint64(pixel & 63)) - uint64(1)
    return non_zeros.before_word[word] + count_bits(non_zeros.words[word] & lower)


@kernel
def _cut_strips(
    non_zeros: _NonZeros, image_shape: tuple[int, int, int], lefts: np.ndarray, out: Strips
) -> None:
    channels, height, width = image_shape
    count = 0
    for strip in range(len(lefts)):
        for sample in range(out.row_starts.shape[1]):
            row_starts = out.row_starts[strip, sample]
            for row in range(height):
                row_starts[row] = count
                for channel in range(channels):
                    pixel = ((sample * channels + channel) * height + row) * width + lefts[strip]
                    position = (channel * out.patch_height + row) * out.patch_width
                    first = _count_before(non_zeros, pixel)
                    length = _count_before(non_zeros, pixel + out.patch_width) - first
                    # At least one run, even of nothing: to test for that would mispredict.
                    for at in range(0, length | 1, RUN):
                        copy_run(out.values, count + at, non_zeros.values, first + at, 0)
                        copy_run(
                            out.positions,
                            count + at,
                            non_zeros.pixels,
                            first + at,
                            position - pixel,
                        )
                    count += length
            row_starts[height] = count


@kernel
def _copy_strips(
    pixels: np.ndarray, image_shape: tuple[int, int, int], lefts: np.ndarray, out: Strips
) -> None:
    channels, height, width = image_shape
    count = 0
    for strip in range(len(lefts)):
        for sample in range(out.row_starts.shape[1]):
            row_starts = out.row_starts[strip, sample]
            for row in range(height):
                row_starts[row] = count
                for channel in range(channels):
                    pixel = ((sample * channels + channel) * height + row) * width + lefts[strip]
                    for at in range(0, out.patch_width, RUN):
                        copy_run(out.values, count + at, pixels, pixel + at, 0)
                    count += out.patch_width
            row_starts[height] = count
