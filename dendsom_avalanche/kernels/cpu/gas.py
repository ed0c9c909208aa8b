"""The growing neural gas's step: edges age, units move, and units come and go."""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu import lanes
from dendsom_avalanche.kernels.cpu.codebook import Codebook, average_units, pull_units, retire_unit
from dendsom_avalanche.kernels.cpu.jit import helper
from dendsom_avalanche.kernels.cpu.lanes import WIDTH
from dendsom_avalanche.kernels.cpu.neighbourhood import Scratch
from dendsom_avalanche.kernels.cpu.patches import Patch
from dendsom_avalanche.kernels.cpu.products import forget
from dendsom_avalanche.kernels.cpu.windows import Windows, clear_window
from dendsom_avalanche.kernels.interface import Growth

VANISHED = 1e-200  # An error that decayed further would become denormal, and slow.


class Gas(NamedTuple):
    lives: np.ndarray  # What remains of each edge; 0 is no edge.
    errors: np.ndarray
    alive: np.ndarray
    steps: np.ndarray  # One number.


def new_gas(alive: np.ndarray, max_age: int) -> Gas:
    """A gas whose first units are joined in a chain."""
    slots, chain = len(alive), np.flatnonzero(alive)
    lives = np.zeros((slots, slots), np.int32)
    lives[chain[1:], chain[:-1]] = lives[chain[:-1], chain[1:]] = max_age
    return Gas(lives, np.zeros(slots), alive, np.zeros(1, np.int64))


@helper
def gas_step(
    book: Codebook,
    gas: Gas,
    growth: Growth,
    windows: Windows,
    patch: Patch,
    energy: float,
    nearest: tuple[int, int],
    error: float,
    rate: float,
    scratch: Scratch,
) -> None:
    winner, runner_up = uintp(nearest[0]), uintp(nearest[1])
    gas.errors[winner] += error
    lives, dragged = gas.lives[winner], np.float32(rate * growth.neighbour_ratio)
    for unit in range(len(lives)):
        scratch.rates[unit] = dragged if lives[unit] > 1 else np.float32(0)
    scratch.rates[winner], scratch.rates[len(lives) :] = rate, 0
    for start in range(0, len(lives), WIDTH):
        if lanes.largest(lanes.load(scratch.rates, start)) > 0:
            pull_units(
                book, patch, energy, start, start + WIDTH, scratch.rates, scratch.products, False
            )

    for unit in range(len(lives)):
        ends = lives[unit] == 1
        lives[unit] = gas.lives[unit, winner] = max(lives[unit] - 1, 0)
        if ends and unit != nearest[1] and not gas.lives[unit].any():
            _remove(book, gas, windows, unit)
    _join(gas, winner, runner_up, growth.max_age)

    gas.steps[0] += 1
    if gas.steps[0] % growth.insert_every == 0 and not gas.alive.all():
        forget(scratch.products, _insert(book, gas, growth))
    for unit in range(len(gas.errors)):
        decayed = gas.errors[unit] * growth.error_decay
        gas.errors[unit] = decayed if decayed > VANISHED else 0.0


@helper
def _join(gas: Gas, one: int, other: int, life: int) -> None:
    gas.lives[one, other] = gas.lives[other, one] = life


@helper
def _remove(book: Codebook, gas: Gas, windows: Windows, unit: int) -> None:
    gas.alive[unit], gas.errors[unit] = False, 0.0
    retire_unit(book, unit)
    if len(windows.counts) > 1:
        clear_window(windows, unit)


@helper
def _insert(book: Codebook, gas: Gas, growth: Growth) -> int:
    """Put a unit between the one of most error and its neighbour of most error. Return it."""
    worst, new = _most_error(gas, gas.alive), 0
    partner = _most_error(gas, gas.lives[worst])
    while gas.alive[new]:
        new += 1
    average_units(book, uintp(new), uintp(worst), uintp(partner))
    _join(gas, uintp(worst), uintp(partner), 0)
    for parent in (worst, partner):
        _join(gas, uintp(new), uintp(parent), growth.max_age)
        gas.errors[parent] *= growth.split_factor
    gas.alive[new], gas.errors[new] = True, gas.errors[worst]
    return new


@helper
def _most_error(gas: Gas, among: np.ndarray) -> int:
    found, most = 0, -1.0
    for unit in range(len(among)):
        if among[unit] and gas.errors[unit] > most:
            found, most = unit, gas.errors[unit]
    return found
