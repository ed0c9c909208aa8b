"""The two loops that take the time: patches times vectors, and adding a patch to vectors.

A sparse patch goes through the tiles on its own. Dense ones have the same shape, so a tile that is
read serves several at once, and a tile that moves is multiplied with the next few as it is
written. Either way each sum takes its terms in the same order, and so has the same bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy import float32, uintp

from dendsom_avalanche.kernels.cpu import lanes
from dendsom_avalanche.kernels.cpu.jit import helper
from dendsom_avalanche.kernels.cpu.lanes import SEVERAL, WIDTH
from dendsom_avalanche.kernels.cpu.patches import Patch, Strips

_FAR = 48 * WIDTH  # A map beyond the caches is fetched so far ahead.
_RING = 8  # At least `SEVERAL`.
_FEW = SEVERAL // 2  # So many more sums cost a move nothing, since it waits on each anyway.


class Products(NamedTuple):
    """What is known of the patches that one map is about to see, which are numbered by turn."""

    dots: np.ndarray  # (ring of turns, units): `vector . x`
    energies: np.ndarray  # (ring of turns): `x . x`
    known_until: np.ndarray  # For each tile, the first turn whose dots are still to be found.
    starts: np.ndarray  # For each turn, where its values begin.


def new_products(units: int, turns: int) -> Products:
    return Products(
        np.empty((_RING, units), float32),
        np.empty(_RING, float32),
        np.empty(units // WIDTH, np.int64),
        np.empty(turns + SEVERAL, np.int64),
    )


@helper
def line_up(products: Products, strips: Strips, feeds: np.ndarray) -> None:
    """Begin a block, whose turns go through the `feeds` (strip, top row, ...) of each sample."""
    if strips.dense:
        products.known_until[:], turn = 0, 0
        for sample in range(strips.row_starts.shape[1]):
            for feed in range(len(feeds)):
                strip, top = uintp(feeds[feed, 0]), uintp(feeds[feed, 1])
                products.starts[uintp(turn)] = strips.row_starts[strip, sample, top]
                turn += 1
        products.starts[turn : turn + SEVERAL] = 0


@helper
def multiply(
    vectors: np.ndarray, patch: Patch, first: int, last: int, out: Products
) -> tuple[np.ndarray, float32]:
    """The dots, of which those of the units [first, last) are found, and the patch's energy.

    `first` begins a tile.
    """
    energy, dots = float32(0), out.dots[slot(patch.turn)]
    if patch.dense:
        return dots, _multiply_ahead(vectors, patch, first, last, out)
    # Tiles go in pairs, since one alone would wait on its own sums.
    for start in range(first, last, 2 * WIDTH):
        if last - start > WIDTH:
            energy = _multiply_tiles(vectors, patch, start, True, dots)
        else:
            energy = _multiply_tiles(vectors, patch, start, False, dots)
    return dots, energy


@helper
def _multiply_tiles(
    vectors: np.ndarray, patch: Patch, start: int, pair: bool, dots: np.ndarray
) -> float32:
    origin = lanes.pointer(vectors, (start * vectors.shape[1]) - patch.shift * WIDTH)
    next_origin = lanes.pointer(vectors, (start + WIDTH) * vectors.shape[1] - patch.shift * WIDTH)
    sums, next_sums, energy = lanes.splat(0), lanes.splat(0), float32(0)
    for k in range(len(patch.values)):
        value, at = lanes.splat(patch.values[k]), patch.positions[k] * WIDTH
        sums = lanes.multiply_add(value, lanes.load(origin, at), sums)
        if pair:
            weights = lanes.load(next_origin, at)
            next_sums = lanes.multiply_add(value, weights, next_sums)
        energy = lanes.multiply_add(patch.values[k], patch.values[k], energy)
    lanes.store(dots, start, sums)
    if pair:
        lanes.store(dots, start + WIDTH, next_sums)
    return energy


@helper
def _multiply_ahead(
    vectors: np.ndarray, patch: Patch, first: int, last: int, out: Products
) -> float32:
    turn, inputs = patch.turn, vectors.shape[1]
    starts, back = to_fixed_tuple(out.starts[turn:], SEVERAL), out.starts[uintp(turn)]
    if uintp(turn) % uintp(SEVERAL) == 0:
        energies = lanes.several(float32(0))
        for k in range(inputs):
            energies = lanes.multiply_add_each(patch.values, starts, k - back, None, energies)
        for ahead in range(SEVERAL):
            out.energies[slot(turn + ahead)] = energies[ahead]
    for start in range(first, last, WIDTH):
        if out.known_until[_tile(start)] <= turn:
            sums = lanes.several(lanes.splat(0))
            for k in range(inputs):
                lanes.prefetch(vectors, start * inputs + k * WIDTH + _FAR)
                weights = lanes.load(vectors, start * inputs + patch.positions[k] * WIDTH)
                sums = lanes.multiply_add_each(patch.values, starts, k - back, weights, sums)
            _keep(out, start, turn, sums)
    return out.energies[slot(turn)]


@helper
def add_patch(
    vectors: np.ndarray, patch: Patch, first: int, last: int, steps: np.ndarray, products: Products
) -> None:
    """Add `steps[unit] * x` to the units [first, last)."""
    if last - first == 1 and not patch.dense:
        lane, step = first % WIDTH, steps[uintp(first)]
        vector = lanes.pointer(
            vectors, (first - lane) * vectors.shape[1] + lane - patch.shift * WIDTH
        )
        for k in range(len(patch.values)):
            at = patch.positions[k] * WIDTH
            vector[at] = lanes.multiply_add(patch.values[k], step, vector[at])
        return
    low, high = first - first % WIDTH, last - 1 - (last - 1) % WIDTH
    for upwards in range(low, last, WIDTH):
        # Dense patches go up and down by turns, and so begin with what is still cached.
        start = low + high - upwards if patch.turn % 2 else upwards
        # A wide load of one fresh number would stall.
        wide = lanes.splat(steps[uintp(first)]) if last - first == 1 else lanes.load(steps, start)
        tile_steps = lanes.between(wide, first - start, last - start)
        if patch.dense:
            _add_to_tile(vectors, patch, start, tile_steps, products)
        else:
            _add_to_tile(vectors, patch, start, tile_steps, None)


@helper
def _add_to_tile(
    vectors: np.ndarray, patch: Patch, start: int, steps: Any, out: Products | None
) -> None:
    origin, sums = (
        start * vectors.shape[1] - patch.shift * WIDTH,
        lanes.several(lanes.splat(0))[:_FEW],
    )
    if out is not None:
        starts, back = (
            to_fixed_tuple(out.starts[patch.turn + 1 :], _FEW),
            out.starts[uintp(patch.turn)],
        )
    for k in range(len(patch.values)):
        at = origin + patch.positions[k] * WIDTH
        weights = lanes.multiply_add(lanes.splat(patch.values[k]), steps, lanes.load(vectors, at))
        lanes.store(vectors, at, weights)
        if out is not None:
            lanes.prefetch(vectors, at + _FAR)
            sums = lanes.multiply_add_each(patch.values, starts, k - back, weights, sums)
    if out is not None:
        _keep(out, start, patch.turn + 1, sums)


@helper
def _keep(out: Products, start: int, turn: int, sums: Any) -> None:
    for ahead in range(len(sums)):
        lanes.store(out.dots[slot(turn + ahead)], start, sums[ahead])
    out.known_until[_tile(start)] = turn + len(sums)


@helper
def forget(products: Products, unit: int) -> None:
    """A unit's vector has changed in some other way."""
    products.known_until[_tile(unit)] = 0


@helper
def place(unit: int) -> tuple[uintp, slice, uintp]:
    """The index of a unit's vector."""
    return _tile(unit), slice(None), uintp(unit) % uintp(WIDTH)


@helper
def _tile(unit: int) -> uintp:
    return uintp(unit) // uintp(WIDTH)


@helper
def slot(turn: int) -> uintp:
    return uintp(turn) % uintp(_RING)
