"""The self-organising map's loop: find the winner, then pull it and its neighbours."""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.codebook import (
    Codebook,
    best_unit,
    dot_products,
    pull_units,
    select_map,
)
from dendsom_avalanche.kernels.cpu.jit import helper, kernel
from dendsom_avalanche.kernels.cpu.patches import Strips, cut_patch
from dendsom_avalanche.kernels.cpu.team import Member, agree_on_winner

_NEGLIGIBLE = 2.0**-25  # In float32, 1 - rate rounds to 1 below this.


class Scratch(NamedTuple):
    """One thread's working memory."""

    dots: np.ndarray
    rates: np.ndarray
    falloff: np.ndarray  # The neighbourhood along one axis, centred on the middle element.


def reaches(rates: np.ndarray, radii: np.ndarray, map_shape: tuple[int, int]) -> np.ndarray:
    """How many grid steps from the winner a pull still counts; -1 where not even its own does."""
    depth = np.log(np.maximum(rates / _NEGLIGIBLE, 1))
    reach = np.minimum(radii * np.sqrt(2 * depth), max(map_shape) - 1)
    return np.where(depth > 0, reach, -1).astype(np.int64)


@kernel
def present(
    books: Codebook,
    map_shape: tuple[int, int],
    cosine: bool,
    wiring: np.ndarray,
    strips: Strips,
    rates: np.ndarray,
    radii: np.ndarray,
    reaches: np.ndarray,
    member: Member,
    scratch: Scratch,
    winners: np.ndarray,
    offset: int,
) -> None:
    """Show a block of samples to some maps, and write `winners[field, offset + sample]`.

    `wiring[m]` has a row (map, field, strip, top image row) for each field that feeds one map.
    Maps are the outer loop, so that a map stays in the first-level cache for the whole block.
    """
    for feeds in wiring:
        book = select_map(books, feeds[0, 0])
        for sample in range(len(rates)):
            for feed in range(len(feeds)):
                patch = cut_patch(strips, feeds[feed, 2], sample, feeds[feed, 3])
                energy = dot_products(book, patch, member.first, member.last, scratch.dots)
                winner = 0  # A blank patch has no direction.
                if energy > 0 or not cosine:
                    winner, score = best_unit(book, member.first, member.last, scratch.dots)
                    if len(member.board) > 1:
                        winner = agree_on_winner(member, winner, score)
                if member.rank == 0:
                    winners[uintp(feeds[feed, 1]), uintp(offset + sample)] = winner

                if reaches[sample] > 0:
                    first, last = _spread(
                        rates[sample], radii[sample], reaches[sample], winner, map_shape, scratch
                    )
                    first, last = max(first, member.first), min(last, member.last)
                    if first < last:
                        pull_units(
                            book, patch, energy, first, last, scratch.rates, scratch.dots, cosine
                        )
                elif reaches[sample] == 0 and member.first <= winner < member.last:
                    scratch.rates[uintp(winner)] = rates[sample]
                    pull_units(
                        book, patch, energy, winner, winner + 1, scratch.rates, scratch.dots, cosine
                    )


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
