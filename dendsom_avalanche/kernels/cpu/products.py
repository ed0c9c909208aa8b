"""The two inner loops: dot products of patches with vectors, and adding a patch to vectors.

Sparse patches are processed one at a time. Dense patches share their positions, so one read of a
tile serves `LOOKAHEAD` of them, and a tile is multiplied with the next few patches while it is
updated. Both paths add the terms of each sum in the same order, so their results are identical.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy import float32, uintp

from dendsom_avalanche.kernels.cpu import lanes
from dendsom_avalanche.kernels.cpu.jit import inlined
from dendsom_avalanche.kernels.cpu.lanes import LOOKAHEAD, WIDTH
from dendsom_avalanche.kernels.cpu.patches import PackedPatches, Patch

_PREFETCH_DISTANCE = 48 * WIDTH  # In elements. It matters for maps larger than the caches.
_RING_SIZE = 8  # At least `LOOKAHEAD`.
_UPDATE_LOOKAHEAD = LOOKAHEAD // 2  # These sums are free: the update is bound by latency.


class Products(NamedTuple):
    """Cached dot products of one map with the patches of the next few steps."""

    dots: np.ndarray  # `vector . x`, of shape (_RING_SIZE, units).
    x_norms2: np.ndarray  # `x . x`, of shape (_RING_SIZE,).
    valid_until: np.ndarray  # For each tile, the first step whose dots are not cached.
    starts: np.ndarray  # For each step, the offset of its patch's values.


def new_products(units: int, n_steps: int) -> Products:
    return Products(
        np.empty((_RING_SIZE, units), float32),
        np.empty(_RING_SIZE, float32),
        np.empty(units // WIDTH, np.int64),
        np.empty(n_steps + LOOKAHEAD, np.int64),
    )


@inlined
def begin_block(products: Products, patches: PackedPatches, map_fields: np.ndarray) -> None:
    """Reset the cache. `map_fields` has a row (field column, top row, ...) for each field."""
    if patches.dense:
        products.valid_until[:], step = 0, 0
        for sample in range(patches.row_starts.shape[1]):
            for field in range(len(map_fields)):
                column, top = uintp(map_fields[field, 0]), uintp(map_fields[field, 1])
                products.starts[uintp(step)] = patches.row_starts[column, sample, top]
                step += 1
        products.starts[step : step + LOOKAHEAD] = 0


@inlined
def dot_products(
    vectors: np.ndarray, patch: Patch, first: int, last: int, out: Products
) -> tuple[np.ndarray, float32]:
    """Return the dot products, valid for the units [first, last), and the patch's squared norm.

    `first` must be a multiple of `WIDTH`.
    """
    x_norm2, dots = float32(0), out.dots[ring_index(patch.step)]
    if patch.dense:
        return dots, _dot_dense(vectors, patch, first, last, out)
    # Two tiles at a time, because the additions of one are bound by latency.
    for start in range(first, last, 2 * WIDTH):
        if last - start > WIDTH:
            x_norm2 = _dot_sparse(vectors, patch, start, True, dots)
        else:
            x_norm2 = _dot_sparse(vectors, patch, start, False, dots)
    return dots, x_norm2


@inlined
def _dot_sparse(
    vectors: np.ndarray, patch: Patch, start: int, pair: bool, dots: np.ndarray
) -> float32:
    origin = lanes.pointer(vectors, (start * vectors.shape[1]) - patch.shift * WIDTH)
    next_origin = lanes.pointer(vectors, (start + WIDTH) * vectors.shape[1] - patch.shift * WIDTH)
    sums, next_sums, x_norm2 = lanes.splat(0), lanes.splat(0), float32(0)
    for k in range(len(patch.values)):
        value, offset = lanes.splat(patch.values[k]), patch.positions[k] * WIDTH
        sums = lanes.multiply_add(value, lanes.load(origin, offset), sums)
        if pair:
            weights = lanes.load(next_origin, offset)
            next_sums = lanes.multiply_add(value, weights, next_sums)
        x_norm2 = lanes.multiply_add(patch.values[k], patch.values[k], x_norm2)
    lanes.store(dots, start, sums)
    if pair:
        lanes.store(dots, start + WIDTH, next_sums)
    return x_norm2


@inlined
def _dot_dense(vectors: np.ndarray, patch: Patch, first: int, last: int, out: Products) -> float32:
    step, inputs = patch.step, vectors.shape[1]
    starts, base = to_fixed_tuple(out.starts[step:], LOOKAHEAD), out.starts[uintp(step)]
    if uintp(step) % uintp(LOOKAHEAD) == 0:
        x_norms2 = lanes.lookahead_tuple(float32(0))
        for k in range(inputs):
            x_norms2 = lanes.multiply_add_each(patch.values, starts, k - base, None, x_norms2)
        for ahead in range(LOOKAHEAD):
            out.x_norms2[ring_index(step + ahead)] = x_norms2[ahead]
    for start in range(first, last, WIDTH):
        if out.valid_until[_tile(start)] <= step:
            sums = lanes.lookahead_tuple(lanes.splat(0))
            for k in range(inputs):
                lanes.prefetch(vectors, start * inputs + k * WIDTH + _PREFETCH_DISTANCE)
                weights = lanes.load(vectors, start * inputs + patch.positions[k] * WIDTH)
                sums = lanes.multiply_add_each(patch.values, starts, k - base, weights, sums)
            _store_dots(out, start, step, sums)
    return out.x_norms2[ring_index(step)]


@inlined
def add_patch(
    vectors: np.ndarray,
    patch: Patch,
    first: int,
    last: int,
    coefficients: np.ndarray,
    products: Products,
) -> None:
    """Add `coefficients[unit] * x` to the vectors of the units [first, last)."""
    if last - first == 1 and not patch.dense:
        lane, coefficient = first % WIDTH, coefficients[uintp(first)]
        vector = lanes.pointer(
            vectors, (first - lane) * vectors.shape[1] + lane - patch.shift * WIDTH
        )
        for k in range(len(patch.values)):
            offset = patch.positions[k] * WIDTH
            vector[offset] = lanes.multiply_add(patch.values[k], coefficient, vector[offset])
        return
    low, high = first - first % WIDTH, last - 1 - (last - 1) % WIDTH
    for ascending in range(low, last, WIDTH):
        # Dense steps alternate direction, so each starts with the tiles still in the cache.
        start = low + high - ascending if patch.step % 2 else ascending
        # A vector load of a scalar that was just stored would stall.
        loaded = (
            lanes.splat(coefficients[uintp(first)])
            if last - first == 1
            else lanes.load(coefficients, start)
        )
        tile_coefficients = lanes.mask_range(loaded, first - start, last - start)
        if patch.dense:
            _add_to_tile(vectors, patch, start, tile_coefficients, products)
        else:
            _add_to_tile(vectors, patch, start, tile_coefficients, None)


@inlined
def _add_to_tile(
    vectors: np.ndarray, patch: Patch, start: int, coefficients: Any, out: Products | None
) -> None:
    origin = start * vectors.shape[1] - patch.shift * WIDTH
    sums = lanes.lookahead_tuple(lanes.splat(0))[:_UPDATE_LOOKAHEAD]
    if out is not None:
        starts = to_fixed_tuple(out.starts[patch.step + 1 :], _UPDATE_LOOKAHEAD)
        base = out.starts[uintp(patch.step)]
    for k in range(len(patch.values)):
        offset = origin + patch.positions[k] * WIDTH
        weights = lanes.multiply_add(
            lanes.splat(patch.values[k]), coefficients, lanes.load(vectors, offset)
        )
        lanes.store(vectors, offset, weights)
        if out is not None:
            lanes.prefetch(vectors, offset + _PREFETCH_DISTANCE)
            sums = lanes.multiply_add_each(patch.values, starts, k - base, weights, sums)
    if out is not None:
        _store_dots(out, start, patch.step + 1, sums)


@inlined
def _store_dots(out: Products, start: int, step: int, sums: Any) -> None:
    for ahead in range(len(sums)):
        lanes.store(out.dots[ring_index(step + ahead)], start, sums[ahead])
    out.valid_until[_tile(start)] = step + len(sums)


@inlined
def invalidate_dots(products: Products, unit: int) -> None:
    """Discard the cached dot products of a unit that was changed other than by `add_patch`."""
    products.valid_until[_tile(unit)] = 0


@inlined
def vector_index(unit: int) -> tuple[uintp, slice, uintp]:
    """Return the index of a unit's vector in the tiled array."""
    return _tile(unit), slice(None), uintp(unit) % uintp(WIDTH)


@inlined
def _tile(unit: int) -> uintp:
    return uintp(unit) // uintp(WIDTH)


@inlined
def ring_index(step: int) -> uintp:
    return uintp(step) % uintp(_RING_SIZE)
