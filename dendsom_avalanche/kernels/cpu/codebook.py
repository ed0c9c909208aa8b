"""Units stored so that finding the winner and moving it touch only the non-zero inputs.

A unit's weights are `scale * vector`. The step w <- (1 - r) w + r x then shrinks one number and
adds a multiple of x to the vector. Its score, `gain * (vector . x) + offset`, ranks units by
cosine or by Euclidean distance.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uintp

from dendsom_avalanche.kernels.cpu import lanes
from dendsom_avalanche.kernels.cpu.jit import helper, kernel
from dendsom_avalanche.kernels.cpu.lanes import WIDTH
from dendsom_avalanche.kernels.cpu.patches import Patch
from dendsom_avalanche.kernels.cpu.products import Products, add_patch, place, slot

LONGEST_VECTOR = 1e24  # Before it grows past this, a vector takes its scale into itself.
LEAST_KEPT = 2.0**-24  # Even a rate of 1 leaves this trace, or every such step would fold.
TINY = 1e-30  # Keeps scales and weights clear of denormal numbers, which are slow.


class Codebook(NamedTuple):
    """The units of one map, or with a leading axis of several, padded to tiles of `WIDTH`."""

    vectors: np.ndarray  # (tiles, inputs, WIDTH)
    scales: np.ndarray
    squared_norms: np.ndarray  # Of the vectors, in float64. Infinite where there is no unit.
    gains: np.ndarray
    offsets: np.ndarray


def pack(weights: np.ndarray, cosine: bool) -> Codebook:
    """The codebook of weights of shape (maps, units, inputs). NaN rows are empty slots."""
    maps, units, inputs = weights.shape
    padded, missing = (
        np.zeros((maps, units + -units % WIDTH, inputs), float32),
        np.isnan(weights[..., 0]),
    )
    np.copyto(padded[:, :units], weights, where=~missing[..., None])
    shape = padded.shape[:2]
    books = Codebook(
        vectors=_aligned_copy(padded.reshape(maps, -1, WIDTH, inputs).swapaxes(2, 3)),
        scales=np.ones(shape),
        squared_norms=np.einsum("mui,mui->mu", padded, padded, dtype=np.float64),
        gains=np.zeros(shape, float32),
        offsets=np.zeros(shape, float32),
    )
    books.squared_norms[:, units:] = books.squared_norms[:, :units][missing] = np.inf
    _rate_all(books, cosine)
    return books


def unpack(books: Codebook, units: int) -> np.ndarray:
    """The weights, of shape (maps, units, inputs)."""
    state = state_of(books, units)
    return (state["vectors"] * state["scales"][..., None]).astype(float32)


def state_of(books: Codebook, units: int) -> dict[str, np.ndarray]:
    """What the rest follows from, without tiles or padding."""
    vectors = books.vectors.swapaxes(2, 3).reshape(*books.scales.shape, -1)
    arrays = {"vectors": vectors, "scales": books.scales, "squared_norms": books.squared_norms}
    return {name: array[:, :units] for name, array in arrays.items()}


def restore_scales(books: Codebook, state: dict[str, np.ndarray], cosine: bool) -> None:
    """Complete a codebook that was packed from a state's vectors."""
    units = state["vectors"].shape[1]
    books.scales[:, :units], books.squared_norms[:, :units] = (
        state["scales"],
        state["squared_norms"],
    )
    _rate_all(books, cosine)


def realigned(books: Codebook) -> Codebook:
    return Codebook(*map(_aligned_copy, books))


def _aligned_copy(array: np.ndarray) -> np.ndarray:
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
def best_unit(book: Codebook, first: int, last: int, dots: np.ndarray) -> tuple[int, float32]:
    """The lowest unit of the highest score, and that score."""
    best_start, best = first, float32(-np.inf)
    for start in range(first, last, WIDTH):
        top = lanes.largest(_scores(book, start, dots))
        best_start, best = start if top > best else best_start, max(top, best)
    return best_start + lanes.first_equal(_scores(book, best_start, dots), lanes.splat(best)), best


@helper
def _scores(book: Codebook, start: int, dots: np.ndarray) -> Any:
    gains, offsets = lanes.load(book.gains, start), lanes.load(book.offsets, start)
    return lanes.multiply_add(gains, lanes.load(dots, start), offsets)


@helper
def pull_units(
    book: Codebook,
    patch: Patch,
    energy: float,
    first: int,
    last: int,
    rates: np.ndarray,
    products: Products,
    cosine: bool,
) -> None:
    """Move each unit in [first, last) towards the patch by its rate. Overwrites `rates`."""
    dots = products.dots[slot(patch.turn)]
    units = range(uintp(first), uintp(last))
    for unit in units:
        book.scales[unit] = max(book.scales[unit] * max(1.0 - rates[unit], LEAST_KEPT), TINY)
    if energy > 0:
        due = 0
        for unit in units:  # Counted first, since this loop has no branch and so is vectorised.
            due += _must_fold(book.scales[unit], rates[unit], energy)
        for unit in units if due else range(uintp(0)):
            if _must_fold(book.scales[unit], rates[unit], energy):
                dots[unit] *= book.scales[unit]
                _fold(book, unit)  # `add_patch` finds its tile's coming dots anew.
        for unit in units:
            rates[unit] /= book.scales[unit]
            step = np.float64(rates[unit])
            book.squared_norms[unit] += step * (2.0 * dots[unit] + step * energy)
    for unit in units:  # Before the long loop, which then hides the wait for roots.
        _rate_unit(book, unit, cosine)
    if energy > 0:
        add_patch(book.vectors, patch, first, last, rates, products)


@helper
def _must_fold(scale: float, rate: float, energy: float) -> bool:
    return ((scale * LONGEST_VECTOR) ** 2 < max(energy, 1.0)) & (rate > 0)


@helper
def _fold(book: Codebook, unit: int) -> None:
    vector = book.vectors[place(unit)]
    scale, vanishing = float32(book.scales[unit]), float32(TINY / book.scales[unit])
    for index in range(len(vector)):
        vector[index] = scale * (vector[index] if abs(vector[index]) > vanishing else float32(0))
    book.squared_norms[unit] *= book.scales[unit] ** 2
    book.scales[unit] = 1.0


@helper
def average_units(book: Codebook, unit: int, one: int, other: int) -> None:
    """Put a unit halfway between two others, under Euclidean matching."""
    vector = book.vectors[place(unit)]
    left, right = book.vectors[place(one)], book.vectors[place(other)]
    book.scales[unit], book.squared_norms[unit] = 1.0, 0.0
    for index in range(len(vector)):
        vector[index] = (left[index] * book.scales[one] + right[index] * book.scales[other]) / 2
        book.squared_norms[unit] += np.float64(vector[index]) ** 2
    _rate_unit(book, unit, False)


@helper
def retire_unit(book: Codebook, unit: int) -> None:
    book.squared_norms[unit], book.offsets[unit] = np.inf, -np.inf


@helper
def _rate_unit(book: Codebook, unit: int, cosine: bool) -> None:
    scale, squared_norm = book.scales[unit], book.squared_norms[unit]
    if cosine:
        has_direction = (squared_norm > TINY * TINY) & (squared_norm < np.inf)
        book.gains[unit] = 1.0 / np.sqrt(squared_norm) if has_direction else 0.0
        book.offsets[unit] = 0.0 if has_direction else -np.inf
    else:
        book.gains[unit] = scale
        book.offsets[unit] = -0.5 * scale * scale * squared_norm


@kernel
def _rate_all(books: Codebook, cosine: bool) -> None:
    for index in range(len(books.scales)):
        for unit in range(uintp(books.scales.shape[1])):
            _rate_unit(select_map(books, index), unit, cosine)
