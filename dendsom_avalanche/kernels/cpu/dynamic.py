"""The loop of the three networks whose learning rate follows their error."""

import numpy as np
from numpy import float32

from dendsom_avalanche.kernels.cpu.codebook import Codebook, best_unit, select_map
from dendsom_avalanche.kernels.cpu.gas import Gas, gas_step
from dendsom_avalanche.kernels.cpu.jit import helper, kernel
from dendsom_avalanche.kernels.cpu.neighbourhood import Scratch, pull_neighbourhood
from dendsom_avalanche.kernels.cpu.patches import Strips, cut_patch
from dendsom_avalanche.kernels.cpu.products import line_up, multiply
from dendsom_avalanche.kernels.cpu.windows import Windows, median_with
from dendsom_avalanche.kernels.interface import Growth, Law, Matches, Steps

_ONE_FEED = np.zeros((1, 2), np.int64)


@kernel
def train(
    books: Codebook,
    map_shape: tuple[int, int],
    windows: Windows,
    gas: Gas | None,
    growth: Growth,
    strips: Strips,
    law: Law,
    scratch: Scratch,
    out: Steps,
) -> None:
    book, units = select_map(books, 0), map_shape[0] * map_shape[1]
    line_up(scratch.products, strips, _ONE_FEED)
    for sample in range(len(out.winners)):
        patch = cut_patch(strips, 0, sample, 0, sample)
        dots, energy = multiply(book.vectors, patch, 0, units, scratch.products)
        winner, error = _nearest(book, units, dots, energy)
        rate = law.gains[sample]
        if law.power != 0:
            median = median_with(windows, min(winner, len(windows.counts) - 1), error)
            rate *= 1 / median if law.power < 0 else median * (median if law.power == 2 else 1)
        rate = max(law.least, min(law.most, rate))
        out.winners[sample], out.errors[sample], out.rates[sample] = winner, error, rate
        if gas is None:
            radius = law.widths[sample] * rate
            pull_neighbourhood(
                book, patch, energy, winner, rate, radius, map_shape, (0, units), scratch, False
            )
        else:
            nearest = winner, _runner_up(book, winner, units, dots)
            gas_step(book, gas, growth, windows, patch, energy, nearest, error, rate, scratch)


@kernel
def search(books: Codebook, units: int, strips: Strips, scratch: Scratch, out: Matches) -> None:
    book = select_map(books, 0)
    line_up(scratch.products, strips, _ONE_FEED)
    for sample in range(len(out.winners)):
        patch = cut_patch(strips, 0, sample, 0, sample)
        dots, energy = multiply(book.vectors, patch, 0, units, scratch.products)
        winner, distance = _nearest(book, units, dots, energy)
        out.winners[sample], out.distances[sample] = winner, distance
        out.runners_up[sample] = _runner_up(book, winner, units, dots)


@helper
def _nearest(book: Codebook, units: int, dots: np.ndarray, energy: float) -> tuple[int, float32]:
    """The nearest unit, and its distance."""
    winner, score = best_unit(book, 0, units, dots)
    return winner, np.sqrt(float32(max(np.float64(energy) - 2 * float(score), 0.0)))


@helper
def _runner_up(book: Codebook, winner: int, units: int, dots: np.ndarray) -> int:
    dot, dots[winner] = dots[winner], -np.inf
    runner_up, _ = best_unit(book, 0, units, dots)
    dots[winner] = dot
    return runner_up
