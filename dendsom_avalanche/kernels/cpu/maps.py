"""The CPU's maps: divides each call's work among threads."""

from functools import cache, partial
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu import codebook, listing, som, team
from dendsom_avalanche.kernels.cpu.lanes import WIDTH
from dendsom_avalanche.kernels.cpu.neighbourhood import new_scratch
from dendsom_avalanche.kernels.cpu.threads import divide, run_together, useful_threads
from dendsom_avalanche.kernels.interface import Layout, Samples

_WEIGHTS_PER_MEMBER = 1 << 16  # A smaller share of a map does not repay meeting at every step.


class Maps:
    """The `Maps` interface on Numba kernels."""

    device = "cpu"

    def __init__(self, weights: np.ndarray, layout: Layout) -> None:
        self.layout = layout
        self.books = codebook.pack(weights, layout.cosine)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Restored arrays may be misaligned or mapped read-only.
        self.layout = state["layout"]
        self.books = codebook.realigned(state["books"])

    def weights(self) -> np.ndarray:
        return codebook.unpack(self.books, self.layout.units)

    def state(self) -> dict[str, np.ndarray]:
        return codebook.state_of(self.books, self.layout.units)

    @classmethod
    def restored(cls, state: dict[str, np.ndarray], layout: Layout) -> "Maps":
        shape = layout.maps, layout.units, layout.fields.inputs
        maps = cls(state["vectors"].reshape(shape), layout)
        codebook.restore_scales(maps.books, state, layout.cosine)
        return maps

    def train(
        self, samples: Samples, rates: np.ndarray, radii: np.ndarray, threads: int
    ) -> np.ndarray:
        layout, threads = self.layout, self._useful_threads(samples, threads)
        winners = np.empty((layout.fields.count, samples.shape[0]), np.int32)
        present = partial(self._present, samples, (rates, radii), winners, 0)
        if layout.maps > 1:
            run_together([partial(present, maps) for maps in divide(layout.maps, threads)])
        else:
            members = self._team(min(threads, self.books.vectors.size // _WEIGHTS_PER_MEMBER))
            jobs = [partial(present, member=member) for member in members]
            run_together(jobs, on_failure=partial(team.disband, members[0].board))
        return winners.T

    def search(self, samples: Samples, threads: int) -> np.ndarray:
        count = samples.shape[0]
        winners = np.empty((self.layout.fields.count, count), np.int32)

        def search_rows(rows: slice) -> None:
            zeros = np.zeros(rows.stop - rows.start)
            self._present(samples[rows], (zeros, zeros), winners, rows.start)

        parts = divide(count, self._useful_threads(samples, threads))
        run_together([partial(search_rows, rows) for rows in parts])
        return winners.T

    def _useful_threads(self, samples: Samples, threads: int) -> int:
        fields = self.layout.fields
        products = samples.shape[0] * fields.count * fields.inputs * self.books.scales.shape[1]
        return useful_threads(products, threads)

    def _team(self, size: int) -> list[team.Member]:
        shares = divide(self.books.vectors.shape[1], size)
        board, units = team.new_board(len(shares)), self.layout.units
        return [
            team.Member(board, rank, tiles.start * WIDTH, min(tiles.stop * WIDTH, units))
            for rank, tiles in enumerate(shares)
        ]

    def _present(
        self,
        samples: Samples,
        schedule: tuple[np.ndarray, ...],
        winners: np.ndarray,
        offset: int,
        maps: slice = slice(None),
        member: team.Member | None = None,
    ) -> None:
        layout = self.layout
        wiring, columns = _wiring(layout, maps.start, maps.stop)
        member = member or self._team(1)[0]
        scratch = new_scratch(self.books, layout.map_shape, wiring.shape[1])
        present = partial(som.present, self.books, layout.map_shape, layout.cosine, wiring)
        for rows, strips in listing.blocks(samples, layout.fields, columns):
            steps = [values[rows] for values in schedule]
            present(strips, *steps, member, scratch, winners, offset + rows.start)


@cache
def _wiring(layout: Layout, start: int | None, stop: int | None) -> tuple[np.ndarray, range]:
    """The kernel's table for some of the maps, and the columns of fields that they read."""
    fields = np.arange(layout.fields.count)
    rows, columns = np.divmod(fields, layout.fields.grid[1])
    maps = np.zeros_like(fields) if layout.shared else fields
    table = np.stack([columns, rows * layout.fields.stride[0], maps, fields], axis=1)
    # Taken column by column, a thread's maps need few strips.
    table = table[None] if layout.shared else table[np.argsort(columns, kind="stable"), None]
    table = table[start:stop].copy()
    needed = range(table[..., 0].min(), table[..., 0].max() + 1)
    table[..., 0] -= needed.start
    return table, needed
