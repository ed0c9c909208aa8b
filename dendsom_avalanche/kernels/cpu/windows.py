"""The running median of the latest errors."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from dendsom_avalanche.kernels.cpu.jit import inlined


class Windows(NamedTuple):
    """One window for the network, or one for each unit. Unfilled entries are infinity."""

    latest: np.ndarray  # A ring buffer.
    ordered: np.ndarray
    counts: np.ndarray
    scratch: np.ndarray  # -infinity, then the ordered values without the oldest.


def new_windows(count: int, size: int) -> Windows:
    return Windows(
        latest=np.full((count, size), np.inf, float32),
        ordered=np.full((count, size + 1), np.inf, float32),
        counts=np.zeros(count, np.int64),
        scratch=np.full(size + 1, -np.inf, float32),
    )


@inlined
def median_with(windows: Windows, index: int, error: float32) -> float:
    """Replace a window's oldest error, and return the window's median."""
    latest, ordered, scratch = windows.latest[index], windows.ordered[index], windows.scratch
    size, count = len(latest), windows.counts[index]
    oldest, latest[count % size] = latest[count % size], error
    windows.counts[index] = count + 1
    # Both loops are free of branches, so they are vectorised.
    for i in range(size):
        here, after = ordered[i], ordered[i + 1]
        scratch[i + 1] = here if here < oldest else after
    for i in range(size):
        before, here = scratch[i], scratch[i + 1]
        lower = here if here < error else error
        ordered[i] = before if before > lower else lower
    filled = min(count + 1, size)
    return 0.5 * (ordered[(filled - 1) // 2] + ordered[filled // 2])


@inlined
def clear_window(windows: Windows, index: int) -> None:
    windows.latest[index, :] = np.inf
    windows.ordered[index, :] = np.inf
    windows.counts[index] = 0
