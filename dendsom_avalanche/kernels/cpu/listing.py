"""Converts samples to `PackedPatches`, one block at a time."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import uint64, uintp

from dendsom_avalanche.kernels.cpu.jit import inlined, kernel
from dendsom_avalanche.kernels.cpu.lanes import COPY_WIDTH, LOOKAHEAD, copy_vector, popcount
from dendsom_avalanche.kernels.cpu.patches import BLOCK_SAMPLES, PackedPatches
from dendsom_avalanche.kernels.interface import Fields, Samples

# Large enough to amortise loading a map into the L1 cache, and small enough to fit in L2.
_BLOCK_ENTRIES = 1 << 19
_MIN_DENSE_INPUTS = 32  # The dense path is no faster for smaller patches.

type Buffers = tuple[np.ndarray, np.ndarray]
"""Arrays for values and for their positions."""


class _NonZeros(NamedTuple):
    """The non-zero pixels of a block in memory order, and a bitmap that indexes them."""

    values: np.ndarray
    pixels: np.ndarray
    words: np.ndarray  # One bit per pixel.
    count_before_word: np.ndarray


def blocks(
    samples: Samples, fields: Fields, columns: range
) -> Iterator[tuple[slice, PackedPatches]]:
    """Yield each block's rows and its patches, for some columns of the grid of fields.

    The buffers are reused, so a block is valid only until the next one is requested.
    """
    if not isinstance(samples, np.ndarray):
        yield slice(0, None), _pack_csr(samples)
        return
    channels, height, _ = fields.image
    entries = len(columns) * channels * height * fields.patch[1]
    size = min(len(samples), BLOCK_SAMPLES, _BLOCK_ENTRIES // max(entries, samples.shape[1]) + 1)
    patch_buffers, pixel_buffers = _buffers(size * entries), _buffers(size * samples.shape[1])
    left_edges = np.array(columns) * fields.stride[1]
    for start in range(0, len(samples), size):
        block = samples[start : start + size]
        row_starts = np.empty((len(columns), len(block), height + 1), np.uint32)
        patches = PackedPatches(*patch_buffers, row_starts, *fields.patch, dense=False)
        pack = _pack_dense if _is_dense(block, fields) else _pack_sparse
        yield slice(start, start + size), pack(block, fields, left_edges, pixel_buffers, patches)


def _buffers(length: int) -> Buffers:
    # Padded, because `copy_vector` writes past the last entry.
    return np.empty(length + COPY_WIDTH, np.float32), np.empty(length + COPY_WIDTH, np.uint32)


def _is_dense(block: np.ndarray, fields: Fields) -> bool:
    if len(block) < LOOKAHEAD or fields.inputs < _MIN_DENSE_INPUTS:
        return False
    probe = block.reshape(-1)[::61]
    return int(np.count_nonzero(probe)) > len(probe) / 2


def _divisor(block: np.ndarray) -> np.float32:
    return np.float32(255 if block.dtype == np.uint8 else 1)


def _pack_sparse(
    block: np.ndarray, fields: Fields, left_edges: np.ndarray, scratch: Buffers, out: PackedPatches
) -> PackedPatches:
    pixels = block.reshape(-1)
    pixels.flags.writeable = False  # Otherwise Numba compiles for writable and read-only input.
    words = np.zeros(len(pixels) // 64 + 1, "<u8")
    words.view(np.uint8)[: (len(pixels) + 7) // 8] = np.packbits(pixels != 0, bitorder="little")
    non_zeros = _NonZeros(*scratch, words, np.empty(len(words), np.int64))
    _list_non_zeros(pixels, _divisor(block), non_zeros)
    _pack_columns(non_zeros.values, non_zeros, fields.image, left_edges, out)
    return out


def _pack_dense(
    block: np.ndarray, fields: Fields, left_edges: np.ndarray, scratch: Buffers, out: PackedPatches
) -> PackedPatches:
    floats, _ = scratch
    np.divide(block.reshape(-1), _divisor(block), out=floats[: block.size])
    out = out._replace(positions=_positions(fields), dense=True)
    if fields == Fields.whole(block.shape[1]):  # One field: the samples need no rearranging.
        out.row_starts[0] = (np.arange(len(block))[:, None] + [0, 1]) * fields.inputs
        return out._replace(values=floats)
    _pack_columns(floats, None, fields.image, left_edges, out)
    return out


@lru_cache(maxsize=16)
def _positions(fields: Fields) -> np.ndarray:
    """Return each packed value's input index. Packing is by row, and inputs are by channel."""
    inputs = np.arange(fields.inputs, dtype=np.uint32).reshape(-1, *fields.patch)
    return inputs.swapaxes(0, 1).flatten()


def _pack_csr(matrix: Samples) -> PackedPatches:
    row_starts = np.empty((1, matrix.shape[0], 2), np.uint32)
    row_starts[0, :, 0], row_starts[0, :, 1] = matrix.indptr[:-1], matrix.indptr[1:]
    values = np.require(matrix.data, requirements=("C", "W"))
    positions = np.require(matrix.indices, np.int32, ("C", "W")).view(np.uint32)
    return PackedPatches(values, positions, row_starts, 1, matrix.shape[1], dense=False)


@kernel
def _list_non_zeros(pixels: np.ndarray, divisor: float, out: _NonZeros) -> None:
    count = 0
    for word in range(len(out.words)):
        out.count_before_word[word] = count
        bits = out.words[word]
        while bits:
            pixel = uintp(64 * word + popcount(~bits & (bits - uint64(1))))
            out.values[uintp(count)], out.pixels[uintp(count)] = pixels[pixel], pixel
            count += 1
            bits &= bits - uint64(1)
    for entry in range(count):
        out.values[entry] /= divisor


@inlined
def _count_before(non_zeros: _NonZeros, pixel: int) -> int:
    word, lower = uintp(pixel >> 6), (uint64(1) << uint64(pixel & 63)) - uint64(1)
    return non_zeros.count_before_word[word] + popcount(non_zeros.words[word] & lower)


@kernel
def _pack_columns(
    values: np.ndarray,
    non_zeros: _NonZeros | None,
    image_shape: tuple[int, int, int],
    left_edges: np.ndarray,
    out: PackedPatches,
) -> None:
    """Fill `out` from all pixels, or from the values of `non_zeros` along with their positions."""
    channels, height, width = image_shape
    count = 0
    for column in range(len(left_edges)):
        for sample in range(out.row_starts.shape[1]):
            row_starts = out.row_starts[column, sample]
            for row in range(height):
                row_starts[row] = count
                for channel in range(channels):
                    image_row = (sample * channels + channel) * height + row
                    pixel = image_row * width + left_edges[column]
                    shift = (channel * out.patch_height + row) * out.patch_width - pixel
                    first, length = pixel, out.patch_width
                    if non_zeros is not None:
                        first = _count_before(non_zeros, pixel)
                        length = _count_before(non_zeros, pixel + out.patch_width) - first
                    # Copies even if `length` is 0, because that branch would mispredict.
                    for offset in range(0, max(length, 1), COPY_WIDTH):
                        target, source = count + offset, first + offset
                        copy_vector(out.values, target, values, source, 0)
                        if non_zeros is not None:
                            copy_vector(out.positions, target, non_zeros.pixels, source, shift)
                    count += length
            row_starts[height] = count
