"""PooledSOM's threshold and pooling in one pass, so that no activations go to memory."""

from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu.jit import inlined, kernel


def pool_activations(
    even: np.ndarray,
    odd: np.ndarray | None,
    gains: np.ndarray,
    threshold: float,
    windows: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """Pool max(r - threshold, 0) and max(-r - threshold, 0), for r = gain * (even + odd).

    `even` and `odd` are (images, rows, columns, units), and `windows` are (cells, rows) and
    (cells, columns). With `odd` there is a second view, whose r is gain * (even - odd).
    Returns (images, cell rows, cell columns, views, 2 * units).
    """
    vertical, horizontal = windows
    views, units = 1 if odd is None else 2, even.shape[3]
    pooled = np.zeros((len(even), len(vertical), len(horizontal), views * 2 * units), np.float32)
    of_row, active = np.empty_like(pooled[0, 0]), np.empty_like(pooled[0, 0, 0])
    parts = even, even if odd is None else odd
    _pool(*parts, gains, np.float32(threshold), vertical, horizontal, of_row, active, pooled)
    return pooled.reshape(*pooled.shape[:3], views, 2 * units)


@kernel
def _pool(
    even: Any,
    odd: Any,
    gains: Any,
    threshold: Any,
    vertical: Any,
    horizontal: Any,
    of_row: Any,
    active: Any,
    pooled: Any,
) -> None:
    images, rows, columns, units = even.shape
    has_mirror = len(active) == 4 * units
    for image in range(images):
        for row in range(rows):
            of_row[:] = 0
            for column in range(columns):
                first, second = even[image, row, column], odd[image, row, column]
                gain = gains[image, row, column]
                _activate(first, second, gain, gain * np.float32(has_mirror), threshold, active)
                if has_mirror:
                    _activate(first, second, gain, -gain, threshold, active[2 * units :])
                for cell in range(len(horizontal)):
                    _add(of_row[cell], horizontal[cell, column], active)
            for cell_row in range(len(vertical)):
                for cell in range(len(horizontal)):
                    _add(pooled[image, cell_row, cell], vertical[cell_row, row], of_row[cell])


@inlined
def _activate(first: Any, second: Any, gain: Any, other: Any, threshold: Any, out: Any) -> None:
    above, below, zero = out, out[len(first) :], np.float32(0)
    for unit in range(len(first)):
        response = gain * first[unit] + other * second[unit]
        positive, negative = response - threshold, -response - threshold
        above[unit] = positive if positive > zero else zero
        below[unit] = negative if negative > zero else zero


@inlined
def _add(total: Any, weight: Any, values: Any) -> None:
    if weight:
        for index in range(len(values)):
            total[index] += weight * values[index]
