"""One step of the growing neural gas: update the units, age the edges, remove and insert units."""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu import lanes
from dendsom_avalanche.kernels.cpu.codebook import (
    Codebook,
    average_units,
    remove_unit,
    update_units,
)
from dendsom_avalanche.kernels.cpu.jit import inlined
from dendsom_avalanche.kernels.cpu.lanes import WIDTH
from dendsom_avalanche.kernels.cpu.neighbourhood import Scratch
from dendsom_avalanche.kernels.cpu.patches import Patch
from dendsom_avalanche.kernels.cpu.products import invalidate_dots
from dendsom_avalanche.kernels.cpu.windows import Windows, clear_window
from dendsom_avalanche.kernels.interface import Growth

MIN_ERROR = 1e-200  # Smaller errors are set to 0, because denormal numbers are slow.


class Gas(NamedTuple):
    lives: np.ndarray  # For each edge, `max_age` less its age; 0 means no edge.
    errors: np.ndarray
    alive: np.ndarray
    steps: np.ndarray  # The number of steps so far, in an array so that kernels can update it.


def new_gas(alive: np.ndarray, max_age: int) -> Gas:
    """Return a gas whose initial units are connected in a chain."""
    slots, chain = len(alive), np.flatnonzero(alive)
    lives = np.zeros((slots, slots), np.int32)
    lives[chain[1:], chain[:-1]] = lives[chain[:-1], chain[1:]] = max_age
    return Gas(lives, np.zeros(slots), alive, np.zeros(1, np.int64))


@inlined
def gas_step(
    codebook: Codebook,
    gas: Gas,
    growth: Growth,
    windows: Windows,
    patch: Patch,
    x_norm2: float,
    nearest: tuple[int, int],
    error: float,
    lr: float,
    scratch: Scratch,
) -> None:
    winner, runner_up = uintp(nearest[0]), uintp(nearest[1])
    unit_lrs, products = scratch.learning_rates, scratch.products
    gas.errors[winner] += error
    lives, neighbour_lr = gas.lives[winner], np.float32(lr * growth.neighbour_ratio)
    for unit in range(len(lives)):
        unit_lrs[unit] = neighbour_lr if lives[unit] > 1 else np.float32(0)
    unit_lrs[winner], unit_lrs[len(lives) :] = lr, 0
    for start in range(0, len(lives), WIDTH):
        if lanes.reduce_max(lanes.load(unit_lrs, start)) > 0:
            update_units(codebook, patch, x_norm2, start, start + WIDTH, unit_lrs, products, False)

    for unit in range(len(lives)):
        expires = lives[unit] == 1
        lives[unit] = gas.lives[unit, winner] = max(lives[unit] - 1, 0)
        if expires and unit != nearest[1] and not gas.lives[unit].any():
            _remove(codebook, gas, windows, unit)
    _set_edge(gas, winner, runner_up, growth.max_age)

    gas.steps[0] += 1
    if gas.steps[0] % growth.insert_every == 0 and not gas.alive.all():
        invalidate_dots(products, _insert(codebook, gas, growth))
    for unit in range(len(gas.errors)):
        decayed = gas.errors[unit] * growth.error_decay
        gas.errors[unit] = decayed if decayed > MIN_ERROR else 0.0


@inlined
def _set_edge(gas: Gas, one: int, other: int, life: int) -> None:
    gas.lives[one, other] = gas.lives[other, one] = life


@inlined
def _remove(codebook: Codebook, gas: Gas, windows: Windows, unit: int) -> None:
    gas.alive[unit], gas.errors[unit] = False, 0.0
    remove_unit(codebook, unit)
    if len(windows.counts) > 1:
        clear_window(windows, unit)


@inlined
def _insert(codebook: Codebook, gas: Gas, growth: Growth) -> int:
    """Insert a unit between the one of largest error and its worst neighbour. Return its index."""
    worst, new = _largest_error(gas, gas.alive), 0
    neighbour = _largest_error(gas, gas.lives[worst])
    while gas.alive[new]:
        new += 1
    average_units(codebook, uintp(new), uintp(worst), uintp(neighbour))
    _set_edge(gas, uintp(worst), uintp(neighbour), 0)
    for parent in (worst, neighbour):
        _set_edge(gas, uintp(new), uintp(parent), growth.max_age)
        gas.errors[parent] *= growth.split_factor
    gas.alive[new], gas.errors[new] = True, gas.errors[worst]
    return new


@inlined
def _largest_error(gas: Gas, candidates: np.ndarray) -> int:
    found, largest_error = 0, -1.0
    for unit in range(len(candidates)):
        if candidates[unit] and gas.errors[unit] > largest_error:
            found, largest_error = unit, gas.errors[unit]
    return found
