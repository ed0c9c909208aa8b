"""The loop of the three networks whose learning rate follows their error."""

import numpy as np
from numpy import float32

from dendsom_avalanche.kernels.cpu.codebook import Codebook, best_unit, dot_products, select_map
from dendsom_avalanche.kernels.cpu.gas import Gas, gas_step
from dendsom_avalanche.kernels.cpu.jit import helper, kernel
from dendsom_avalanche.kernels.cpu.neighbourhood import Scratch, pull_neighbourhood
from dendsom_avalanche.kernels.cpu.patches import Patch, Strips, cut_patch
from dendsom_avalanche.kernels.cpu.windows import Windows, median_with
from dendsom_avalanche.kernels.interface import Growth, Law, Matches, Steps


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
    for sample in range(len(out.winners)):
        patch = cut_patch(strips, 0, sample, 0)
        winner, error, energy = _nearest(book, patch, units, scratch)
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
            nearest = winner, _runner_up(book, winner, units, scratch)
            gas_step(book, gas, growth, windows, patch, energy, nearest, error, rate, scratch)


@kernel
def search(books: Codebook, units: int, strips: Strips, scratch: Scratch, out: Matches) -> None:
    book = select_map(books, 0)
    for sample in range(len(out.winners)):
        winner, distance, _ = _nearest(book, cut_patch(strips, 0, sample, 0), units, scratch)
        out.winners[sample], out.distances[sample] = winner, distance
        out.runners_up[sample] = _runner_up(book, winner, units, scratch)


@helper
def _nearest(
    book: Codebook, patch: Patch, units: int, scratch: Scratch
) -> tuple[int, float32, float]:
    """The nearest unit, its distance, and the sample's squared norm."""
    energy = dot_products(book, patch, 0, units, scratch.dots)
    winner, score = best_unit(book, 0, units, scratch.dots)
    return winner, np.sqrt(float32(max(energy - 2 * float(score), 0.0))), energy


@helper
def _runner_up(book: Codebook, winner: int, units: int, scratch: Scratch) -> int:
    dot, scratch.dots[winner] = scratch.dots[winner], -np.inf
    runner_up, _ = best_unit(book, 0, units, scratch.dots)
    scratch.dots[winner] = dot
    return runner_up
