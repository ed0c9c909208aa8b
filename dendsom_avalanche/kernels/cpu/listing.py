"""From samples to their `Strips`, block by block."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy import uint64, uintp

from dendsom_avalanche.kernels.cpu.jit import helper, kernel
from dendsom_avalanche.kernels.cpu.lanes import RUN, SEVERAL, copy_run, count_bits
from dendsom_avalanche.kernels.cpu.patches import BLOCK_SAMPLES, Strips
from dendsom_avalanche.kernels.interface import Fields, Samples

# A block repays loading each map into the first-level cache, and itself fits the second.
_BLOCK_ENTRIES = 1 << 19
_LEAST_DENSE_INPUTS = 32  # Shorter patches do not repay looking ahead.

Lists: TypeAlias = tuple[np.ndarray, np.ndarray]
"""Room for values and their positions."""


class _NonZeros(NamedTuple):
    """The non-zero pixels of a block in memory order, and an index into them."""

    values: np.ndarray
    pixels: np.ndarray
    words: np.ndarray  # One bit per pixel.
    before_word: np.ndarray


def blocks(samples: Samples, fields: Fields, columns: range) -> Iterator[tuple[slice, Strips]]:
    """Yield each block's rows and its strips for some columns of fields, in reused buffers."""
    if not isinstance(samples, np.ndarray):
        yield slice(0, None), _of_matrix(samples)
        return
    channels, height, _ = fields.image
    entries = len(columns) * channels * height * fields.patch[1]
    size = min(len(samples), BLOCK_SAMPLES, _BLOCK_ENTRIES // max(entries, samples.shape[1]) + 1)
    strip_lists, pixel_lists = _lists(size * entries), _lists(size * samples.shape[1])
    lefts = np.array(columns) * fields.stride[1]
    for start in range(0, len(samples), size):
        block = samples[start : start + size]
        row_starts = np.empty((len(columns), len(block), height + 1), np.uint32)
        strips = Strips(*strip_lists, row_starts, *fields.patch, dense=False)
        fill = _with_zeros if _is_dense(block, fields) else _without_zeros
        yield slice(start, start + size), fill(block, fields, lefts, pixel_lists, strips)


def _lists(length: int) -> Lists:
    # `copy_run` goes past the last entry.
    return np.empty(length + RUN, np.float32), np.empty(length + RUN, np.uint32)


def _is_dense(block: np.ndarray, fields: Fields) -> bool:
    if len(block) < SEVERAL or fields.inputs < _LEAST_DENSE_INPUTS:
        return False
    glance = block.reshape(-1)[::61]
    return int(np.count_nonzero(glance)) > len(glance) / 2


def _divisor(block: np.ndarray) -> np.float32:
    return np.float32(255 if block.dtype == np.uint8 else 1)


def _without_zeros(
    block: np.ndarray, fields: Fields, lefts: np.ndarray, spare: Lists, out: Strips
) -> Strips:
    pixels = block.reshape(-1)
    pixels.flags.writeable = False  # Or Numba would compile once for each of the two kinds.
    words = np.zeros(len(pixels) // 64 + 1, "<u8")
    words.view(np.uint8)[: (len(pixels) + 7) // 8] = np.packbits(pixels != 0, bitorder="little")
    non_zeros = _NonZeros(*spare, words, np.empty(len(words), np.int64))
    _list_non_zeros(pixels, _divisor(block), non_zeros)
    _cut_strips(non_zeros.values, non_zeros, fields.image, lefts, out)
    return out


def _with_zeros(
    block: np.ndarray, fields: Fields, lefts: np.ndarray, spare: Lists, out: Strips
) -> Strips:
    floats, _ = spare
    np.divide(block.reshape(-1), _divisor(block), out=floats[: block.size])
    out = out._replace(positions=_positions(fields), dense=True)
    if fields == Fields.whole(block.shape[1]):  # The samples are their own strips.
        out.row_starts[0] = (np.arange(len(block))[:, None] + [0, 1]) * fields.inputs
        return out._replace(values=floats)
    _cut_strips(floats, None, fields.image, lefts, out)
    return out


@lru_cache(maxsize=16)
def _positions(fields: Fields) -> np.ndarray:
    """A strip goes row by row, but inputs are numbered channel by channel."""
    inputs = np.arange(fields.inputs, dtype=np.uint32).reshape(-1, *fields.patch)
    return inputs.swapaxes(0, 1).flatten()


def _of_matrix(matrix: Samples) -> Strips:
    row_starts = np.empty((1, matrix.shape[0], 2), np.uint32)
    row_starts[0, :, 0], row_starts[0, :, 1] = matrix.indptr[:-1], matrix.indptr[1:]
    values = np.require(matrix.data, requirements=("C", "W"))
    positions = np.require(matrix.indices, np.int32, ("C", "W")).view(np.uint32)
    return Strips(values, positions, row_starts, 1, matrix.shape[1], dense=False)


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
    values: np.ndarray,
    non_zeros: _NonZeros | None,
    image_shape: tuple[int, int, int],
    lefts: np.ndarray,
    out: Strips,
) -> None:
    """`values` are all pixels, or those of `non_zeros`, whose positions are then listed too."""
    channels, height, width = image_shape
    count = 0
    for strip in range(len(lefts)):
        for sample in range(out.row_starts.shape[1]):
            row_starts = out.row_starts[strip, sample]
            for row in range(height):
                row_starts[row] = count
                for channel in range(channels):
                    pixel = ((sample * channels + channel) * height + row) * width + lefts[strip]
                    shift = (channel * out.patch_height + row) * out.patch_width - pixel
                    first, length = pixel, out.patch_width
                    if non_zeros is not None:
                        first = _count_before(non_zeros, pixel)
                        length = _count_before(non_zeros, pixel + out.patch_width) - first
                    # At least one run, even of nothing: to test for that would mispredict.
                    for at in range(0, max(length, 1), RUN):
                        copy_run(out.values, count + at, values, first + at, 0)
                        if non_zeros is not None:
                            copy_run(out.positions, count + at, non_zeros.pixels, first + at, shift)
                    count += length
            row_starts[height] = count
