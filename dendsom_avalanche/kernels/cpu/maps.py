"""Self-organising maps on the CPU: splits each call among threads."""

from functools import cache, partial
from typing import Any, Self

import numpy as np

from dendsom_avalanche.kernels.cpu import codebook, listing, som, team
from dendsom_avalanche.kernels.cpu.lanes import WIDTH
from dendsom_avalanche.kernels.cpu.neighbourhood import new_scratch
from dendsom_avalanche.kernels.cpu.threads import run_parallel, split_range, useful_threads
from dendsom_avalanche.kernels.interface import Layout, Samples

_MIN_WEIGHTS_PER_WORKER = 1 << 16  # With fewer, synchronising at each step costs too much.


class Maps:
    """The `Maps` interface on Numba kernels."""

    device = "cpu"

    def __init__(self, weights: np.ndarray, layout: Layout) -> None:
        self.layout = layout
        self.books = codebook.pack(weights, layout.cosine)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays may be misaligned, or read-only memory maps.
        self.layout = state["layout"]
        self.books = codebook.realigned(state["books"])

    def weights(self) -> np.ndarray:
        return codebook.unpack(self.books, self.layout.units)

    def state(self) -> dict[str, np.ndarray]:
        return codebook.get_state(self.books, self.layout.units)

    @classmethod
    def from_state(cls, state: dict[str, np.ndarray], layout: Layout) -> Self:
        shape = layout.maps, layout.units, layout.fields.inputs
        maps = cls(state["vectors"].reshape(shape), layout)
        codebook.restore_scales(maps.books, state, layout.cosine)
        return maps

    def train(
        self, samples: Samples, learning_rates: np.ndarray, radii: np.ndarray, threads: int
    ) -> np.ndarray:
        layout, threads = self.layout, self._useful_threads(samples, threads)
        winners = np.empty((layout.fields.count, samples.shape[0]), np.int32)
        process = partial(self._process, samples, (learning_rates, radii), winners, 0)
        if layout.maps > 1:
            run_parallel([partial(process, maps) for maps in split_range(layout.maps, threads)])
        else:
            workers = self._team(min(threads, self.books.vectors.size // _MIN_WEIGHTS_PER_WORKER))
            jobs = [partial(process, worker=worker) for worker in workers]
            run_parallel(jobs, on_failure=partial(team.abort, workers[0].mailboxes))
        return winners.T

    def search(self, samples: Samples, threads: int) -> np.ndarray:
        count = samples.shape[0]
        winners = np.empty((self.layout.fields.count, count), np.int32)

        def search_rows(rows: slice) -> None:
            zeros = np.zeros(rows.stop - rows.start)
            self._process(samples[rows], (zeros, zeros), winners, rows.start)

        parts = split_range(count, self._useful_threads(samples, threads))
        run_parallel([partial(search_rows, rows) for rows in parts])
        return winners.T

    def _useful_threads(self, samples: Samples, threads: int) -> int:
        fields = self.layout.fields
        products = samples.shape[0] * fields.count * fields.inputs * self.books.scales.shape[1]
        return useful_threads(products, threads)

    def _team(self, size: int) -> list[team.Worker]:
        tile_ranges = split_range(self.books.vectors.shape[1], size)
        mailboxes, units = team.new_mailboxes(len(tile_ranges)), self.layout.units
        return [
            team.Worker(mailboxes, rank, tiles.start * WIDTH, min(tiles.stop * WIDTH, units))
            for rank, tiles in enumerate(tile_ranges)
        ]

    def _process(
        self,
        samples: Samples,
        schedule: tuple[np.ndarray, ...],
        winners: np.ndarray,
        offset: int,
        maps: slice = slice(None),
        worker: team.Worker | None = None,
    ) -> None:
        layout = self.layout
        field_table, columns = _field_table(layout, maps.start, maps.stop)
        worker = worker or self._team(1)[0]
        scratch = new_scratch(self.books, layout.map_shape, field_table.shape[1])
        process = partial(
            som.process_block, self.books, layout.map_shape, layout.cosine, field_table
        )
        for rows, patches in listing.blocks(samples, layout.fields, columns):
            block_schedule = [values[rows] for values in schedule]
            process(patches, *block_schedule, worker, scratch, winners, offset + rows.start)


@cache
def _field_table(layout: Layout, start: int | None, stop: int | None) -> tuple[np.ndarray, range]:
    """Return the table of `som.process_block` for some maps, and the field columns they read."""
    fields = np.arange(layout.fields.count)
    rows, columns = np.divmod(fields, layout.fields.grid[1])
    maps = np.zeros_like(fields) if layout.shared else fields
    table = np.stack([columns, rows * layout.fields.stride[0], maps, fields], axis=1)
    # Sorted by column, so that each thread has few columns to pack.
    table = table[None] if layout.shared else table[np.argsort(columns, kind="stable"), None]
    table = table[start:stop].copy()
    needed = range(table[..., 0].min(), table[..., 0].max() + 1)
    table[..., 0] -= needed.start
    return table, needed
