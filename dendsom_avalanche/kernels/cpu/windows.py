"""The running median of the latest errors."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from dendsom_avalanche.kernels.cpu.jit import helper


class Windows(NamedTuple):
    """One window for a network, or one for each unit. Places not yet filled hold infinity."""

    latest: np.ndarray  # A ring.
    ordered: np.ndarray
    counts: np.ndarray
    rest: np.ndarray  # Working memory: the ordered values without the oldest, after -infinity.


def new_windows(count: int, size: int) -> Windows:
    return Windows(
        latest=np.full((count, size), np.inf, float32),
        ordered=np.full((count, size + 1), np.inf, float32),
        counts=np.zeros(count, np.int64),
        rest=np.full(size + 1, -np.inf, float32),
    )


@helper
def median_with(windows: Windows, index: int, error: float32) -> float:
    """Put an error in place of a window's oldest, and return the window's median."""
    latest, ordered, rest = windows.latest[index], windows.ordered[index], windows.rest
    size, count = len(latest), windows.counts[index]
    oldest, latest[count % size] = latest[count % size], error
    windows.counts[index] = count + 1
    # Neither loop searches or branches, so vector instructions make long windows cheap.
    for place in range(size):
        here, after = ordered[place], ordered[place + 1]
        rest[place + 1] = here if here < oldest else after
    for place in range(size):
        before, here = rest[place], rest[place + 1]
        lower = here if here < error else error
        ordered[place] = before if before > lower else lower
    filled = min(count + 1, size)
    return 0.5 * (ordered[(filled - 1) // 2] + ordered[filled // 2])


@helper
def clear_window(windows: Windows, index: int) -> None:
    windows.latest[index, :] = np.inf
    windows.ordered[index, :] = np.inf
    windows.counts[index] = 0
