"""Networks with a dynamic learning rate on the CPU."""

from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np

from dendsom_avalanche.kernels.cpu import codebook, dynamic, listing
from dendsom_avalanche.kernels.cpu.gas import new_gas
from dendsom_avalanche.kernels.cpu.neighbourhood import new_scratch
from dendsom_avalanche.kernels.cpu.threads import run_parallel, split_range, useful_threads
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
        # Unpickled arrays may be misaligned, or read-only memory maps.
        vars(self).update(deepcopy(state), books=codebook.realigned(state["books"]))

    def weights(self) -> np.ndarray:
        weights = codebook.unpack(self.books, self.layout.units)[0]
        if self.gas:
            weights[~self.gas.alive] = np.nan
        return weights

    def state(self) -> dict[str, np.ndarray]:
        return codebook.get_state(self.books, self.layout.units) | self._other_state()

    @classmethod
    def from_state(cls, state: dict[str, np.ndarray], layout: NetworkLayout) -> Self:
        network = cls(state["vectors"].reshape(layout.units, layout.inputs), layout)
        codebook.restore_scales(network.books, state, cosine=False)
        for name, array in network._other_state().items():
            array[...] = state[name].reshape(array.shape)
        return network

    def _other_state(self) -> dict[str, np.ndarray]:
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
        for rows, patches in listing.blocks(samples, self._fields, range(1)):
            block_law = law._replace(gains=law.gains[rows], widths=law.widths[rows])
            dynamic.train(*state, patches, block_law, scratch, Steps(*(out[rows] for out in steps)))
        return steps

    def search(self, samples: Samples, threads: int) -> Matches:
        count = samples.shape[0]
        matches = Matches.empty(count)

        def search_rows(part: slice) -> None:
            scratch = new_scratch(self.books, self.layout.map_shape)
            part_samples = samples if len(parts) == 1 else samples[part]
            for rows, patches in listing.blocks(part_samples, self._fields, range(1)):
                out = Matches(*(column[part][rows] for column in matches))
                dynamic.search(self.books, self.layout.units, patches, scratch, out)

        # A sparse matrix's size is its number of non-zeros.
        parts = split_range(count, useful_threads(samples.size * self.layout.units, threads))
        run_parallel([partial(search_rows, part) for part in parts])
        return matches
