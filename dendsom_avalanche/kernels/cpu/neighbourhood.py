"""Updates the winner and its neighbours on the grid, with a Gaussian neighbourhood function."""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.codebook import Codebook, update_units
from dendsom_avalanche.kernels.cpu.jit import inlined
from dendsom_avalanche.kernels.cpu.patches import BLOCK_SAMPLES, Patch
from dendsom_avalanche.kernels.cpu.products import Products, new_products

NEGLIGIBLE = 2.0**-25  # In float32, 1 - lr rounds to 1 below this.
# Below this radius, only the winner moves.
MIN_RADIUS = float(np.sqrt(-0.5 / np.log(NEGLIGIBLE)))


class Scratch(NamedTuple):
    """One thread's working memory."""

    products: Products
    learning_rates: np.ndarray
    gaussian: np.ndarray  # The neighbourhood along one axis, centred on the middle element.


def new_scratch(
    codebooks: Codebook, map_shape: tuple[int, int], fields_per_map: int = 1
) -> Scratch:
    units = codebooks.scales.shape[1]
    products = new_products(units, fields_per_map * BLOCK_SAMPLES)
    return Scratch(products, np.zeros(units, np.float32), np.zeros(2 * max(map_shape) - 1))


@inlined
def update_neighbourhood(
    codebook: Codebook,
    patch: Patch,
    x_norm2: float,
    winner: int,
    lr: float,
    radius: float,
    map_shape: tuple[int, int],
    unit_range: tuple[int, int],
    scratch: Scratch,
    cosine: bool,
) -> None:
    """Update the units in `unit_range`, at `lr * exp(-(grid distance / radius) ** 2 / 2)`."""
    if lr <= NEGLIGIBLE:
        return
    unit_lrs, products = scratch.learning_rates, scratch.products
    cutoff = 0.0 if radius < MIN_RADIUS else radius * np.sqrt(2 * np.log(lr / NEGLIGIBLE))
    if cutoff >= 1:
        steps = int(min(cutoff, max(map_shape[0], map_shape[1])))
        first, last = _gaussian_rates(lr, radius, steps, winner, map_shape, scratch)
        first, last = max(first, unit_range[0]), min(last, unit_range[1])
        if first < last:
            update_units(codebook, patch, x_norm2, first, last, unit_lrs, products, cosine)
    elif unit_range[0] <= winner < unit_range[1]:
        unit_lrs[uintp(winner)] = lr
        update_units(codebook, patch, x_norm2, winner, winner + 1, unit_lrs, products, cosine)


@inlined
def _gaussian_rates(
    lr: float, radius: float, cutoff: int, winner: int, map_shape: tuple[int, int], scratch: Scratch
) -> tuple[int, int]:
    """Write the learning rates of the grid rows within `cutoff`, and return their unit range."""
    gaussian, middle = scratch.gaussian, len(scratch.gaussian) // 2
    # exp(-d^2 / 2 radius^2) for d = 0, 1, 2, ...: each is the last times an odd power of `base`.
    base = np.exp(-0.5 / (radius * radius))
    weight, factor = 1.0, base
    for distance in range(middle + 1):
        gaussian[middle - distance] = gaussian[middle + distance] = weight
        weight, factor = (
            (weight * factor, factor * base * base) if distance < cutoff else (0.0, 0.0)
        )

    rows, columns = map_shape
    winner_row, winner_column = divmod(winner, columns)
    top, bottom = max(winner_row - cutoff, 0), min(winner_row + cutoff + 1, rows)
    along_row = gaussian[middle - winner_column :]
    for row in range(top, bottom):
        row_lr = lr * gaussian[middle + row - winner_row]
        row_rates = scratch.learning_rates[row * columns :]
        for column in range(columns):
            row_rates[column] = row_lr * along_row[column]
    return top * columns, bottom * columns
