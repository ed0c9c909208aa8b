"""The CPU's networks with a dynamic learning rate."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu import codebook, dynamic, listing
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

NO_GROWTH = Growth(0, 0, 0.0, 0.0, 0.0)


class Network:
    """The `Network` interface on Numba kernels. One thread trains, and several can search."""

    device = "cpu"

    def __init__(self, weights: np.ndarray, layout: NetworkLayout) -> None:
        alive = ~np.isnan(weights[:, 0])
        self.layout, self._fields = layout, Fields.whole(layout.inputs)
        self.books = codebook.pack(weights[None], cosine=False)
        self.windows = new_windows(layout.units if layout.per_unit else 1, layout.window)
        self.gas = new_gas(alive, layout.growth.max_age) if layout.growth else None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Restored arrays may be misaligned or mapped read-only.
        vars(self).update(deepcopy(state), books=codebook.realigned(state["books"]))

    def weights(self) -> np.ndarray:
        weights = codebook.unpack(self.books, self.layout.units)[0]
        if self.gas:
            weights[~self.gas.alive] = np.nan
        return weights

    def state(self) -> dict[str, np.ndarray]:
        return codebook.state_of(self.books, self.layout.units) | self._besides_weights()

    @classmethod
    def restored(cls, state: dict[str, np.ndarray], layout: NetworkLayout) -> "Network":
        network = cls(state["vectors"].reshape(layout.units, layout.inputs), layout)
        codebook.restore_scales(network.books, state, cosine=False)
        for name, array in network._besides_weights().items():
            array[...] = state[name].reshape(array.shape)
        return network

    def _besides_weights(self) -> dict[str, np.ndarray]:
        latest, ordered, counts, _ = self.windows
        windows = {"latest": latest, "ordered": ordered, "counts": counts}
        return windows | (self.gas._asdict() if self.gas else {})

    def graph(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.gas
        return self.gas.lives.copy(), self.gas.errors.copy()

    def train(self, samples: Samples, law: Law) -> Steps:
        layout, count = self.layout, samples.shape[0]
        steps = Steps.empty(count)
        state = self.books, layout.map_shape, self.windows, self.gas, layout.growth or NO_GROWTH
        scratch = new_scratch(self.books, layout.map_shape)
        for rows, strips in listing.blocks(samples, self._fields, range(1)):
            block_law = law._replace(gains=law.gains[rows], widths=law.widths[rows])
            dynamic.train(*state, strips, block_law, scratch, Steps(*(out[rows] for out in steps)))
        return steps

    def search(self, samples: Samples, threads: int) -> Matches:
        count = samples.shape[0]
        matches = Matches.empty(count)

        def search_rows(share: slice) -> None:
            scratch = new_scratch(self.books, self.layout.map_shape)
            own = samples if len(shares) == 1 else samples[share]
            for rows, strips in listing.blocks(own, self._fields, range(1)):
                out = Matches(*(column[share][rows] for column in matches))
                dynamic.search(self.books, self.layout.units, strips, scratch, out)

        # A sparse matrix's size is its number of non-zeros.
        shares = divide(count, useful_threads(samples.size * self.layout.units, threads))
        run_together([partial(search_rows, share) for share in shares])
        return matches
