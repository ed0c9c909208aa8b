"""Units stored so that finding the winner and moving it touch only the non-zero inputs.

A unit's weights are `scale * vector`. The step w <- (1 - r) w + r x then shrinks one number and
adds a multiple of x to the vector. Its score, `gain * (vector . x) + offset`, ranks units by
cosine or by Euclidean distance.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uintp

from dendsom_avalanche.kernels.cpu import lanes
from dendsom_avalanche.kernels.cpu.jit import helper, kernel
from dendsom_avalanche.kernels.cpu.lanes import WIDTH
from dendsom_avalanche.kernels.cpu.patches import Patch

_FOLD_BELOW = 1e-6  # A smaller scale is folded into its vector, which would otherwise overflow.
_TINY = 1e-30  # Keeps scales and weights clear of denormal numbers, which are slow.


class Codebook(NamedTuple):
    """The units of one map, or with a leading axis of several, padded to tiles of `WIDTH`."""

    vectors: np.ndarray  # (tiles, inputs, WIDTH)
    scales: np.ndarray
    squared_norms: np.ndarray  # Of the vectors. Kept up step by step, so in float64.
    gains: np.ndarray
    offsets: np.ndarray


def pack(weights: np.ndarray, cosine: bool) -> Codebook:
    """The codebook of weights of shape (maps, units, inputs)."""
    maps, units, inputs = weights.shape
    padded = np.pad(weights.astype(float32), [(0, 0), (0, -units % WIDTH), (0, 0)])
    shape = padded.shape[:2]
    books = Codebook(
        vectors=aligned_copy(padded.reshape(maps, -1, WIDTH, inputs).swapaxes(2, 3)),
        scales=np.ones(shape),
        squared_norms=np.einsum("mui,mui->mu", padded, padded, dtype=np.float64),
        gains=np.zeros(shape, float32),
        offsets=np.full(shape, -np.inf, float32),  # Padding never wins.
    )
    _rate_all(books, units, cosine)
    return books


def unpack(books: Codebook, units: int) -> np.ndarray:
    """The weights, of shape (maps, units, inputs)."""
    vectors = books.vectors.swapaxes(2, 3).reshape(*books.scales.shape, -1)
    return (vectors[:, :units] * books.scales[:, :units, None]).astype(float32)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, so that no vector load straddles two."""
    raw = np.empty(array.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@helper
def select_map(books: Codebook, index: int) -> Codebook:
    return Codebook(
        books.vectors[index],
        books.scales[index],
        books.squared_norms[index],
        books.gains[index],
        books.offsets[index],
    )


@helper
def best_unit(
    book: Codebook, patch: Patch, first: int, last: int, dots: np.ndarray
) -> tuple[int, float32, float32]:
    """The best of the units [first, last), its score, and the patch's squared norm.

    `first` begins a tile. Each unit's `vector . x` is left in `dots`.
    """
    inputs = book.vectors.shape[1]
    winner, best, energy = first, float32(-np.inf), float32(0)
    for tile_start in range(first, last, WIDTH):
        origin = tile_start * inputs - patch.shift * WIDTH
        sums, energy = lanes.splat(0), float32(0)
        for k in range(len(patch.values)):
            value = patch.values[k]
            weights = lanes.load(book.vectors, origin + patch.positions[k] * WIDTH)
            sums = lanes.multiply_add(lanes.splat(value), weights, sums)
            energy += value * value
        lanes.store(dots, tile_start, sums)
        gains, offsets = lanes.load(book.gains, tile_start), lanes.load(book.offsets, tile_start)
        scores = lanes.multiply_add(gains, sums, offsets)
        top = lanes.largest(scores)
        if top > best:
            winner, best = tile_start + lanes.first_equal(scores, lanes.splat(top)), top
    return winner, best, energy


@helper
def pull_units(
    book: Codebook,
    patch: Patch,
    energy: float,
    first: int,
    last: int,
    rates: np.ndarray,
    dots: np.ndarray,
    cosine: bool,
) -> None:
    """Move each unit in [first, last) towards the patch by its rate. Overwrites `rates`."""
    units = range(uintp(first), uintp(last))
    for unit in units:
        book.scales[unit] = max(book.scales[unit] * (1.0 - rates[unit]), _TINY)
    if energy > 0:
        for unit in units:
            if book.scales[unit] < _FOLD_BELOW and rates[unit] > 0:
                _fold(book, unit, dots)
        for unit in units:
            rates[unit] /= book.scales[unit]
            step = np.float64(rates[unit])
            book.squared_norms[unit] += step * (2.0 * dots[unit] + step * energy)
        _add_patch(book, patch, first, last, rates)
    for unit in units:
        _rate_unit(book, unit, cosine)


@helper
def _add_patch(book: Codebook, patch: Patch, first: int, last: int, steps: np.ndarray) -> None:
    if last - first == 1:
        vector = book.vectors[uintp(first // WIDTH), :, uintp(first % WIDTH)]
        step = steps[uintp(first)]
        for k in range(len(patch.values)):
            vector[uintp(patch.positions[k] - patch.shift)] += step * patch.values[k]
        return
    for tile_start in range(first - first % WIDTH, last, WIDTH):
        for unit in range(tile_start, tile_start + WIDTH):
            steps[uintp(unit)] = steps[uintp(unit)] if first <= unit < last else 0
        tile_steps = lanes.load(steps, tile_start)
        origin = tile_start * book.vectors.shape[1] - patch.shift * WIDTH
        for k in range(len(patch.values)):
            at = origin + patch.positions[k] * WIDTH
            value, weights = lanes.splat(patch.values[k]), lanes.load(book.vectors, at)
            lanes.store(book.vectors, at, lanes.multiply_add(value, tile_steps, weights))


@helper
def _fold(book: Codebook, unit: int, dots: np.ndarray) -> None:
    vector = book.vectors[unit // uintp(WIDTH), :, unit % uintp(WIDTH)]
    scale, squared_norm = book.scales[unit], 0.0
    for index in range(len(vector)):
        weight = vector[index] * scale
        vector[index] = weight if abs(weight) > _TINY else 0.0
        squared_norm += weight * weight
    dots[unit] *= scale
    book.scales[unit], book.squared_norms[unit] = 1.0, squared_norm


@helper
def _rate_unit(book: Codebook, unit: int, cosine: bool) -> None:
    scale, squared_norm = book.scales[unit], book.squared_norms[unit]
    if cosine:
        has_direction = squared_norm > _TINY * _TINY
        book.gains[unit] = 1.0 / np.sqrt(squared_norm) if has_direction else 0.0
        book.offsets[unit] = 0.0 if has_direction else -np.inf
    else:
        book.gains[unit] = scale
        book.offsets[unit] = -0.5 * scale * scale * squared_norm


@kernel
def _rate_all(books: Codebook, units: int, cosine: bool) -> None:
    for index in range(len(books.scales)):
        for unit in range(uintp(units)):
            _rate_unit(select_map(books, index), unit, cosine)
