"""Training and search loops of the three networks with a dynamic learning rate."""

import numpy as np
from numpy import float32

from dendsom_avalanche.kernels.cpu.codebook import Codebook, best_unit, select_map
from dendsom_avalanche.kernels.cpu.gas import Gas, gas_step
from dendsom_avalanche.kernels.cpu.jit import inlined, kernel
from dendsom_avalanche.kernels.cpu.neighbourhood import Scratch, update_neighbourhood
from dendsom_avalanche.kernels.cpu.patches import PackedPatches, get_patch
from dendsom_avalanche.kernels.cpu.products import begin_block, dot_products
from dendsom_avalanche.kernels.cpu.windows import Windows, median_with
from dendsom_avalanche.kernels.interface import Growth, Law, Matches, Steps

_SINGLE_FIELD = np.zeros((1, 2), np.int64)


@kernel
def train(
    codebooks: Codebook,
    map_shape: tuple[int, int],
    windows: Windows,
    gas: Gas | None,
    growth: Growth,
    patches: PackedPatches,
    law: Law,
    scratch: Scratch,
    out: Steps,
) -> None:
    codebook, units = select_map(codebooks, 0), map_shape[0] * map_shape[1]
    begin_block(scratch.products, patches, _SINGLE_FIELD)
    for sample in range(len(out.winners)):
        patch = get_patch(patches, 0, sample, 0, sample)
        dots, x_norm2 = dot_products(codebook.vectors, patch, 0, units, scratch.products)
        winner, error = _nearest(codebook, units, dots, x_norm2)
        lr = law.gains[sample]
        if law.power != 0:
            median = median_with(windows, min(winner, len(windows.counts) - 1), error)
            lr *= 1 / median if law.power < 0 else median * (median if law.power == 2 else 1)
        lr = max(law.least, min(law.most, lr))
        out.winners[sample], out.errors[sample], out.rates[sample] = winner, error, lr
        if gas is None:
            radius = law.widths[sample] * lr
            update_neighbourhood(
                codebook, patch, x_norm2, winner, lr, radius, map_shape, (0, units), scratch, False
            )
        else:
            nearest = winner, _runner_up(codebook, winner, units, dots)
            gas_step(codebook, gas, growth, windows, patch, x_norm2, nearest, error, lr, scratch)


@kernel
def search(
    codebooks: Codebook, units: int, patches: PackedPatches, scratch: Scratch, out: Matches
) -> None:
    codebook = select_map(codebooks, 0)
    begin_block(scratch.products, patches, _SINGLE_FIELD)
    for sample in range(len(out.winners)):
        patch = get_patch(patches, 0, sample, 0, sample)
        dots, x_norm2 = dot_products(codebook.vectors, patch, 0, units, scratch.products)
        winner, distance = _nearest(codebook, units, dots, x_norm2)
        out.winners[sample], out.distances[sample] = winner, distance
        out.runners_up[sample] = _runner_up(codebook, winner, units, dots)


@inlined
def _nearest(
    codebook: Codebook, units: int, dots: np.ndarray, x_norm2: float
) -> tuple[int, float32]:
    """Return the nearest unit and its distance."""
    winner, score = best_unit(codebook, 0, units, dots)
    return winner, np.sqrt(float32(max(np.float64(x_norm2) - 2 * float(score), 0.0)))


@inlined
def _runner_up(codebook: Codebook, winner: int, units: int, dots: np.ndarray) -> int:
    dot, dots[winner] = dots[winner], -np.inf
    runner_up, _ = best_unit(codebook, 0, units, dots)
    dots[winner] = dot
    return runner_up
