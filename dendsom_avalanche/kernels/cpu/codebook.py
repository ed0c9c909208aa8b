"""Weights stored so that the search and the update touch only the non-zero inputs.

A unit's weights are `scale * vector`. The update w <- (1 - lr) w + lr x then multiplies the scale
by 1 - lr and adds a multiple of x to the vector. The score `gain * (vector . x) + offset` ranks
units by cosine similarity or by Euclidean distance. `x_norm2` is x . x throughout.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uintp

from dendsom_avalanche.kernels.cpu import lanes
from dendsom_avalanche.kernels.cpu.jit import inlined, kernel
from dendsom_avalanche.kernels.cpu.lanes import WIDTH
from dendsom_avalanche.kernels.cpu.patches import Patch
from dendsom_avalanche.kernels.cpu.products import Products, add_patch, ring_index, vector_index

LONGEST_VECTOR = 1e24  # A vector is rescaled before its length can exceed this.
MIN_DECAY = 2.0**-24  # The floor of 1 - lr. At 0, every step with lr = 1 would need a rescale.
TINY = 1e-30  # Keeps scales and weights clear of denormal numbers, which are slow.


class Codebook(NamedTuple):
    """The weights of one map, or of several along a leading axis, in tiles of `WIDTH` units."""

    vectors: np.ndarray  # (tiles, inputs, WIDTH)
    scales: np.ndarray
    squared_norms: np.ndarray  # Of the vectors, in float64. Infinite where there is no unit.
    gains: np.ndarray
    offsets: np.ndarray


def pack(weights: np.ndarray, cosine: bool) -> Codebook:
    """Build a codebook from weights of shape (maps, units, inputs). NaN rows are unused units."""
    maps, units, inputs = weights.shape
    padded = np.zeros((maps, units + -units % WIDTH, inputs), float32)
    missing = np.isnan(weights[..., 0])
    np.copyto(padded[:, :units], weights, where=~missing[..., None])
    shape = padded.shape[:2]
    codebooks = Codebook(
        vectors=_aligned_copy(padded.reshape(maps, -1, WIDTH, inputs).swapaxes(2, 3)),
        scales=np.ones(shape),
        squared_norms=np.einsum("mui,mui->mu", padded, padded, dtype=np.float64),
        gains=np.zeros(shape, float32),
        offsets=np.zeros(shape, float32),
    )
    codebooks.squared_norms[:, units:] = codebooks.squared_norms[:, :units][missing] = np.inf
    _update_all_score_terms(codebooks, cosine)
    return codebooks


def unpack(codebooks: Codebook, units: int) -> np.ndarray:
    """Return the weights, of shape (maps, units, inputs)."""
    state = get_state(codebooks, units)
    return (state["vectors"] * state["scales"][..., None]).astype(float32)


def get_state(codebooks: Codebook, units: int) -> dict[str, np.ndarray]:
    """Return the arrays that determine the codebook, without tiles or padding."""
    vectors = codebooks.vectors.swapaxes(2, 3).reshape(*codebooks.scales.shape, -1)
    arrays = {
        "vectors": vectors,
        "scales": codebooks.scales,
        "squared_norms": codebooks.squared_norms,
    }
    return {name: array[:, :units] for name, array in arrays.items()}


def restore_scales(codebooks: Codebook, state: dict[str, np.ndarray], cosine: bool) -> None:
    """Set the scales and norms of a codebook that was packed from `state["vectors"]`."""
    units = state["vectors"].shape[1]
    codebooks.scales[:, :units] = state["scales"]
    codebooks.squared_norms[:, :units] = state["squared_norms"]
    _update_all_score_terms(codebooks, cosine)


def realigned(codebooks: Codebook) -> Codebook:
    """Return a writable copy whose arrays start on cache lines."""
    return Codebook(*map(_aligned_copy, codebooks))


def _aligned_copy(array: np.ndarray) -> np.ndarray:
    """Copy to the start of a cache line, so that no vector load spans two lines."""
    raw = np.empty(array.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@inlined
def select_map(codebooks: Codebook, index: int) -> Codebook:
    return Codebook(
        codebooks.vectors[index],
        codebooks.scales[index],
        codebooks.squared_norms[index],
        codebooks.gains[index],
        codebooks.offsets[index],
    )


@inlined
def best_unit(codebook: Codebook, first: int, last: int, dots: np.ndarray) -> tuple[int, float32]:
    """Return the best unit in [first, last) and its score. The lowest index wins a tie."""
    best_start, best = first, float32(-np.inf)
    for start in range(first, last, WIDTH):
        top = lanes.reduce_max(_scores(codebook, start, dots))
        best_start, best = start if top > best else best_start, max(top, best)
    lane = lanes.first_equal(_scores(codebook, best_start, dots), lanes.splat(best))
    return best_start + lane, best


@inlined
def _scores(codebook: Codebook, start: int, dots: np.ndarray) -> Any:
    gains, offsets = lanes.load(codebook.gains, start), lanes.load(codebook.offsets, start)
    return lanes.multiply_add(gains, lanes.load(dots, start), offsets)


@inlined
def update_units(
    codebook: Codebook,
    patch: Patch,
    x_norm2: float,
    first: int,
    last: int,
    learning_rates: np.ndarray,
    products: Products,
    cosine: bool,
) -> None:
    """Move the units [first, last) towards the patch. Overwrites `learning_rates`."""
    dots = products.dots[ring_index(patch.step)]
    units = range(uintp(first), uintp(last))
    for unit in units:
        decay = max(1.0 - learning_rates[unit], MIN_DECAY)
        codebook.scales[unit] = max(codebook.scales[unit] * decay, TINY)
    if x_norm2 > 0:
        n_rescaled = 0
        for unit in units:  # A separate count, because a loop without branches is vectorised.
            n_rescaled += _scale_too_small(codebook.scales[unit], learning_rates[unit], x_norm2)
        for unit in units if n_rescaled else range(uintp(0)):
            if _scale_too_small(codebook.scales[unit], learning_rates[unit], x_norm2):
                dots[unit] *= codebook.scales[unit]
                _apply_scale(codebook, unit)  # `add_patch` recomputes the cached dots.
        for unit in units:
            learning_rates[unit] /= codebook.scales[unit]
            coefficient = np.float64(learning_rates[unit])
            codebook.squared_norms[unit] += coefficient * (2.0 * dots[unit] + coefficient * x_norm2)
    for unit in units:  # First, so that the square roots' latency overlaps with `add_patch`.
        _update_score_terms(codebook, unit, cosine)
    if x_norm2 > 0:
        add_patch(codebook.vectors, patch, first, last, learning_rates, products)


@inlined
def _scale_too_small(scale: float, lr: float, x_norm2: float) -> bool:
    return ((scale * LONGEST_VECTOR) ** 2 < max(x_norm2, 1.0)) & (lr > 0)


@inlined
def _apply_scale(codebook: Codebook, unit: int) -> None:
    """Multiply a unit's vector by its scale, and reset the scale to 1."""
    vector = codebook.vectors[vector_index(unit)]
    scale, threshold = float32(codebook.scales[unit]), float32(TINY / codebook.scales[unit])
    for index in range(len(vector)):
        vector[index] = scale * (vector[index] if abs(vector[index]) > threshold else float32(0))
    codebook.squared_norms[unit] *= codebook.scales[unit] ** 2
    codebook.scales[unit] = 1.0


@inlined
def average_units(codebook: Codebook, unit: int, one: int, other: int) -> None:
    """Set a unit to the mean of two others. For the Euclidean metric only."""
    vector = codebook.vectors[vector_index(unit)]
    left, right = codebook.vectors[vector_index(one)], codebook.vectors[vector_index(other)]
    codebook.scales[unit], codebook.squared_norms[unit] = 1.0, 0.0
    for index in range(len(vector)):
        total = left[index] * codebook.scales[one] + right[index] * codebook.scales[other]
        vector[index] = total / 2
        codebook.squared_norms[unit] += np.float64(vector[index]) ** 2
    _update_score_terms(codebook, unit, False)


@inlined
def remove_unit(codebook: Codebook, unit: int) -> None:
    codebook.squared_norms[unit], codebook.offsets[unit] = np.inf, -np.inf


@inlined
def _update_score_terms(codebook: Codebook, unit: int, cosine: bool) -> None:
    """Recompute a unit's gain and offset from its scale and norm."""
    scale, squared_norm = codebook.scales[unit], codebook.squared_norms[unit]
    if cosine:
        has_direction = (squared_norm > TINY * TINY) & (squared_norm < np.inf)
        codebook.gains[unit] = 1.0 / np.sqrt(squared_norm) if has_direction else 0.0
        codebook.offsets[unit] = 0.0 if has_direction else -np.inf
    else:
        codebook.gains[unit] = scale
        codebook.offsets[unit] = -0.5 * scale * scale * squared_norm


@kernel
def _update_all_score_terms(codebooks: Codebook, cosine: bool) -> None:
    for index in range(len(codebooks.scales)):
        for unit in range(uintp(codebooks.scales.shape[1])):
            _update_score_terms(select_map(codebooks, index), unit, cosine)
