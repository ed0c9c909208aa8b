"""3x3 convolutions with stride 1 and padding 1, by Winograd's F(4x4, 3x3).

A 4x4 tile of the output is A' [(G w G') * (B' x B)] A, where x is a 6x6 tile of the input (Lavin
and Gray, 2016). The sum over channels becomes 36 matrix products, with a quarter of the direct
convolution's multiplications. Arrays are C-ordered float32: images of shape (N, H, W, channels),
and weights of torch's shape (outputs, inputs, 3, 3).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dendsom_avalanche.kernels.cpu.jit import kernel
from dendsom_avalanche.kernels.cpu.lanes import Intrinsic, element_address, repeat

MIN_CHANNELS = 8
"""The channels that are transformed together, as one SIMD vector."""

_INPUT, _OUTPUT, _WEIGHTS = 6, 4, 3  # The sides of their tiles.
_MATRICES = {  # B', A and G.
    _INPUT: np.array(
        [
            [4, 0, -5, 0, 1, 0],
            [0, -4, -4, 1, 1, 0],
            [0, 4, -4, -1, 1, 0],
            [0, -2, -1, 2, 1, 0],
            [0, 2, -1, -2, 1, 0],
            [0, 4, 0, -5, 0, 1],
        ]
    ),
    _OUTPUT: np.vstack([np.vander([0, 1, -1, 2, -2], 4, increasing=True), [0, 0, 0, 1]]),
    _WEIGHTS: np.vstack([np.vander([0, 1, -1, 2, -2], 3, increasing=True), [0, 0, 1]])
    / np.array([[4], [-6], [-6], [24], [24], [1]]),
}
_CHUNK_TILES = 256  # Enough rows for efficient products, and few enough to stay in the cache.
_VECTOR = ir.VectorType(ir.FloatType(), MIN_CHANNELS)
_FUSED = ("contract",)


def to_filters(weight: np.ndarray) -> np.ndarray:
    """Return the transformed weights, of shape (36, outputs, inputs)."""
    outputs, inputs = weight.shape[:2]
    channels_last = _transposed(weight.reshape(outputs, inputs, 9))
    return _to_tiles(channels_last.reshape(outputs, 3, 3, inputs), _WEIGHTS)


def convolve(x: np.ndarray, filters: np.ndarray) -> np.ndarray:
    y = np.empty((*x.shape[:3], filters.shape[1]), np.float32)
    for images in _chunks(x):
        _from_tiles(_matmul(_to_tiles(x[images], _INPUT), filters.mT), _OUTPUT, y[images])
    return y


def gradients(
    x: np.ndarray, filters: np.ndarray, y_grad: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the gradients of the input and of the weights."""
    x_grad, filters_grad = np.empty_like(x), None
    for images in _chunks(x):
        tiles_grad = _to_tiles(y_grad[images], _OUTPUT)
        _from_tiles(_matmul(tiles_grad, filters), _INPUT, x_grad[images])
        term = _matmul(tiles_grad.mT, _to_tiles(x[images], _INPUT))
        filters_grad = term if filters_grad is None else np.add(filters_grad, term, out=term)
    assert filters_grad is not None
    _, outputs, inputs = filters.shape
    channels_last = np.empty((outputs, 3, 3, inputs), np.float32)
    _from_tiles(filters_grad, _WEIGHTS, channels_last)
    weight_grad = _transposed(channels_last.reshape(outputs, 9, inputs))
    return x_grad, weight_grad.reshape(outputs, inputs, 3, 3)


def _transposed(matrices: np.ndarray) -> np.ndarray:
    """`matrices.mT.copy()`, for matrices of 9 rows or 9 columns, at several times NumPy's speed."""
    result = np.empty(matrices.mT.shape, np.float32)
    _transpose(matrices, result)
    return result


@kernel
def _transpose(matrices: np.ndarray, result: np.ndarray) -> None:
    count, rows, columns = matrices.shape
    for matrix in range(count):
        if columns == 9:  # An inner loop of constant length is unrolled.
            for row in range(rows):
                for column in range(9):
                    result[matrix, column, row] = matrices[matrix, row, column]
        else:
            for column in range(columns):
                for row in range(9):
                    result[matrix, column, row] = matrices[matrix, row, column]


def _grid(images: np.ndarray) -> tuple[int, int]:
    """The rows and columns of tiles that cover an image."""
    return -(-images.shape[1] // 4), -(-images.shape[2] // 4)


def _chunks(images: np.ndarray) -> Iterator[slice]:
    rows, columns = _grid(images)
    count = -(-len(images) * rows * columns // _CHUNK_TILES)
    size = -(-len(images) // count)
    return (slice(start, start + size) for start in range(0, len(images), size))


def _empty_tiles(rows: int, columns: int) -> np.ndarray:
    """36 matrices, an odd number of cache lines apart, so that they do not evict each other."""
    lines = -(-rows * columns // 16) | 1
    return np.empty((36, 16 * lines), np.float32)[:, : rows * columns].reshape(36, rows, columns)


def _matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.matmul(left, right, out=_empty_tiles(left.shape[1], right.shape[2]))


def _padded_image(images: np.ndarray, side: int) -> np.ndarray:
    rows, columns = _grid(images)
    return np.zeros((4 * rows + side - 4, 4 * columns + side - 4, images.shape[3]), np.float32)


def _to_tiles(images: np.ndarray, side: int) -> np.ndarray:
    """Return M t M' for each tile t, as an array of shape (36, tiles, channels)."""
    rows, columns = _grid(images)
    tiles = _empty_tiles(len(images) * rows * columns, images.shape[3])
    _transform_images(images, side, _padded_image(images, side), tiles.base)
    return tiles


def _from_tiles(tiles: np.ndarray, side: int, images: np.ndarray) -> None:
    """The adjoint of `_to_tiles`: write M' t M for each tile into `images`, summing overlaps."""
    _transform_tiles(tiles.base, side, _padded_image(images, side), images)


@kernel
def _transform_images(images: Any, side: int, padded: Any, tiles: Any) -> None:
    count, height, width, channels = images.shape
    margin, at = side == _INPUT, 0
    image_strides = padded.shape[1] * channels, channels
    tile_strides = 6 * tiles.shape[1], tiles.shape[1]
    for image in range(count):
        for row in range(height):
            start = (row + margin) * image_strides[0] + margin * channels
            _copy(
                padded, start, images, (image * height + row) * width * channels, width * channels
            )
        for row in range(0, height, 4):
            for column in range(0, width, 4):
                corner = row * image_strides[0] + column * channels
                for first in range(0, channels, MIN_CHANNELS):
                    first = min(first, channels - MIN_CHANNELS)  # The last vector may overlap.
                    source = padded, corner + first, image_strides
                    target = tiles, at + first, tile_strides
                    if side == _INPUT:
                        _transform(_INPUT, False, source, target, None)
                    elif side == _OUTPUT:
                        _transform(_OUTPUT, False, source, target, None)
                    else:
                        _transform(_WEIGHTS, False, source, target, None)
                at += channels


@kernel
def _transform_tiles(tiles: Any, side: int, padded: Any, images: Any) -> None:
    count, height, width, channels = images.shape
    margin, at = side == _INPUT, 0
    image_strides = padded.shape[1] * channels, channels
    tile_strides = 6 * tiles.shape[1], tiles.shape[1]
    for image in range(count):
        for row in range(0, height, 4):
            for column in range(0, width, 4):
                corner = row * image_strides[0] + column * channels
                for done in range(0, channels, MIN_CHANNELS):
                    first = min(done, channels - MIN_CHANNELS)
                    source = tiles, at + first, tile_strides
                    target = padded, corner + first, image_strides
                    if side == _INPUT:
                        _transform(_INPUT, True, source, target, done - first)
                    elif side == _OUTPUT:
                        _transform(_OUTPUT, True, source, target, None)
                    else:
                        _transform(_WEIGHTS, True, source, target, None)
                at += channels
        for row in range(height):
            start = (row + margin) * image_strides[0] + margin * channels
            _copy(
                images, (image * height + row) * width * channels, padded, start, width * channels
            )
        if side == _INPUT:
            padded[:] = 0


@intrinsic
def _copy(_: Any, target: Any, at: Any, source: Any, start: Any, count: Any) -> Intrinsic:
    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> None:
        write = element_address(context, builder, target, args[0], args[1], ir.FloatType())
        read = element_address(context, builder, source, args[2], args[3], ir.FloatType())
        cgutils.raw_memcpy(builder, write, read, args[4], 4)

    return types.void(target, types.intp, source, types.intp, types.intp), codegen


@intrinsic(prefer_literal=True)
def _transform(
    _: Any, side: Any, adjoint: Any, source: Any, target: Any, add_from: Any
) -> Intrinsic:
    """Compute M t M' for one tile of vectors, unrolled, and without the products with 0.

    `source` and `target` are each an array, an offset, and a tile's row and column strides.
    With `add_from`, the lanes from that one on are added to the target, and the others are dropped.
    """
    matrix = _MATRICES[side.literal_value]
    matrix = matrix.T if adjoint.literal_value else matrix

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> None:
        def address(place_type: Any, place: ir.Value, *position: int) -> ir.Value:
            offset = builder.extract_value(place, 1)
            for axis, index in enumerate(position):
                stride = builder.extract_value(place, [2, axis])
                offset = builder.add(offset, builder.mul(stride, stride.type(index)))
            array = builder.extract_value(place, 0)
            return element_address(context, builder, place_type[0], array, offset, _VECTOR)

        def multiply(vectors: Any) -> list[ir.Value]:
            return [_linear_combination(builder, row, vectors) for row in matrix]

        sides = range(matrix.shape[1])
        columns = [
            multiply([builder.load(address(source, args[2], i, j), align=4) for i in sides])
            for j in sides
        ]
        for i, row in enumerate(zip(*columns, strict=True)):
            for j, value in enumerate(multiply(row)):
                place = address(target, args[3], i, j)
                if add_from != types.none:
                    lanes = ir.VectorType(args[4].type, MIN_CHANNELS)(list(range(MIN_CHANNELS)))
                    is_new = builder.icmp_signed(
                        ">=", lanes, repeat(builder, args[4], MIN_CHANNELS)
                    )
                    value = builder.select(is_new, value, _VECTOR(None))
                    value = builder.fadd(builder.load(place, align=4), value)
                builder.store(value, place, align=4)

    return types.void(side, adjoint, source, target, add_from), codegen


def _linear_combination(builder: ir.IRBuilder, factors: np.ndarray, vectors: Any) -> ir.Value:
    # A term with the factor 1 comes first, so that each other one is a single multiply-add.
    terms = sorted(zip(factors.tolist(), vectors, strict=True), key=lambda term: term[0] != 1)
    total, *others = [
        builder.fmul(vector, _VECTOR([float(factor)] * MIN_CHANNELS), flags=_FUSED)
        for factor, vector in terms
        if factor
    ]
    for product in others:
        total = builder.fadd(total, product, flags=_FUSED)
    return total
