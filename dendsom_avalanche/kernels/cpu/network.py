"""The CPU's networks with a dynamic learning rate."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu import codebook, dynamic, patches
from dendsom_avalanche.kernels.cpu.gas import new_gas
from dendsom_avalanche.kernels.cpu.neighbourhood import new_scratch
from dendsom_avalanche.kernels.cpu.threads import divide, run_together, useful_threads
from dendsom_avalanche.kernels.cpu.windows import new_windows
from dendsom_avalanche.kernels.interface import (
    Fields,
    Growth,
    Law,
    Matches,
    NetworkLayout,
    Samples,
    Steps,
)

_NO_GROWTH = Growth(0, 0, 0.0, 0.0, 0.0)


class Network:
    """The `Network` interface on Numba kernels. One thread trains, and several can search."""

    def __init__(self, weights: np.ndarray, layout: NetworkLayout) -> None:
        alive = ~np.isnan(weights[:, 0])
        self._layout, self._fields = layout, Fields.whole(layout.inputs)
        self._books = codebook.pack(weights[None], cosine=False)
        self._windows = new_windows(layout.units if layout.per_unit else 1, layout.window)
        self._gas = new_gas(alive, layout.growth.max_age) if layout.growth else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Restored arrays may be misaligned or mapped read-only.
        vars(self).update(deepcopy(state), _books=codebook.realigned(state["_books"]))

    def weights(self) -> np.ndarray:
        weights = codebook.unpack(self._books, self._layout.units)[0]
        if self._gas:
            weights[~self._gas.alive] = np.nan
        return weights

    def graph(self) -> tuple[np.ndarray, np.ndarray]:
        assert self._gas
        return self._gas.lives.copy(), self._gas.errors.copy()

    def train(self, samples: Samples, law: Law) -> Steps:
        layout, count = self._layout, samples.shape[0]
        steps = Steps(np.empty(count, np.int32), *np.empty((2, count), np.float32))
        state = self._books, layout.map_shape, self._windows, self._gas, layout.growth or _NO_GROWTH
        scratch = new_scratch(self._books, layout.map_shape)
        for rows, strips in patches.blocks(samples, self._fields, range(1)):
            block_law = law._replace(gains=law.gains[rows], widths=law.widths[rows])
            dynamic.train(*state, strips, block_law, scratch, Steps(*(out[rows] for out in steps)))
        return steps

    def search(self, samples: Samples, threads: int) -> Matches:
        count = samples.shape[0]
        matches = Matches(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count))

        def search_rows(share: slice) -> None:
            scratch = new_scratch(self._books, self._layout.map_shape)
            own = samples if len(shares) == 1 else samples[share]
            for rows, strips in patches.blocks(own, self._fields, range(1)):
                out = Matches(*(column[share][rows] for column in matches))
                dynamic.search(self._books, self._layout.units, strips, scratch, out)

        # A sparse matrix's size is its number of non-zeros.
        shares = divide(count, useful_threads(samples.size * self._layout.units, threads))
        run_together([partial(search_rows, share) for share in shares])
        return matches
