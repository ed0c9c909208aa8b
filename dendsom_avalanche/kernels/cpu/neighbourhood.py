"""Pulls a winner and the units around it on a grid."""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.codebook import Codebook, pull_units
from dendsom_avalanche.kernels.cpu.jit import helper
from dendsom_avalanche.kernels.cpu.patches import BLOCK_SAMPLES, Patch
from dendsom_avalanche.kernels.cpu.products import Products, new_products

NEGLIGIBLE = 2.0**-25  # In float32, 1 - rate rounds to 1 below this.
WINNER_ALONE = float(np.sqrt(-0.5 / np.log(NEGLIGIBLE)))  # No smaller radius reaches anyone.


class Scratch(NamedTuple):
    """One thread's working memory."""

    products: Products
    rates: np.ndarray
    falloff: np.ndarray  # The neighbourhood along one axis, centred on the middle element.


def new_scratch(books: Codebook, map_shape: tuple[int, int], feeds: int = 1) -> Scratch:
    units = books.scales.shape[1]
    products = new_products(units, feeds * BLOCK_SAMPLES)
    return Scratch(products, np.zeros(units, np.float32), np.zeros(2 * max(map_shape) - 1))


@helper
def pull_neighbourhood(
    book: Codebook,
    patch: Patch,
    energy: float,
    winner: int,
    rate: float,
    radius: float,
    map_shape: tuple[int, int],
    owned: tuple[int, int],
    scratch: Scratch,
    cosine: bool,
) -> None:
    """Pull each of the `owned` units at `rate * exp(-(grid distance / radius) ** 2 / 2)`."""
    if rate <= NEGLIGIBLE:
        return
    reach = 0.0 if radius < WINNER_ALONE else radius * np.sqrt(2 * np.log(rate / NEGLIGIBLE))
    if reach >= 1:
        steps = int(min(reach, max(map_shape[0], map_shape[1])))
        first, last = _spread(rate, radius, steps, winner, map_shape, scratch)
        first, last = max(first, owned[0]), min(last, owned[1])
        if first < last:
            pull_units(book, patch, energy, first, last, scratch.rates, scratch.products, cosine)
    elif owned[0] <= winner < owned[1]:
        scratch.rates[uintp(winner)] = rate
        pull_units(book, patch, energy, winner, winner + 1, scratch.rates, scratch.products, cosine)


@helper
def _spread(
    rate: float,
    radius: float,
    reach: int,
    winner: int,
    map_shape: tuple[int, int],
    scratch: Scratch,
) -> tuple[int, int]:
    """Write the rates of the grid rows within reach, and return their range of units."""
    falloff, middle = scratch.falloff, len(scratch.falloff) // 2
    # exp(-d^2 / 2 radius^2) for d = 0, 1, 2, ...: each is the last times an odd power of `base`.
    base = np.exp(-0.5 / (radius * radius))
    weight, factor = 1.0, base
    for distance in range(middle + 1):
        falloff[middle - distance] = falloff[middle + distance] = weight
        weight, factor = (weight * factor, factor * base * base) if distance < reach else (0.0, 0.0)

    rows, columns = map_shape
    winner_row, winner_column = divmod(winner, columns)
    top, bottom = max(winner_row - reach, 0), min(winner_row + reach + 1, rows)
    along_row = falloff[middle - winner_column :]
    for row in range(top, bottom):
        row_rate = rate * falloff[middle + row - winner_row]
        row_rates = scratch.rates[row * columns :]
        for column in range(columns):
            row_rates[column] = row_rate * along_row[column]
    return top * columns, bottom * columns
