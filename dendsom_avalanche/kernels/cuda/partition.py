"""How the training of maps is divided among the threads and blocks of the current GPU."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.cuda import runtime
from dendsom_avalanche.kernels.cuda.runtime import WARP
from dendsom_avalanche.kernels.devices import cupy

REDUCTION_BYTES = 3 * WARP * 8
"""The shared memory in which a block's warps exchange their best scores."""

_INPUTS_PER_LANE = 12
_WEIGHTS_PER_BLOCK = 8192  # With fewer, a further block costs a team more time than it saves.


class Partition(NamedTuple):
    """A unit has `lanes` threads, a block has `block_units` units, and a map has `team` blocks.

    Only `lanes` changes the order of sums, and it does not depend on the samples.
    """

    lanes: int
    block_units: int
    team: int
    inputs: int

    @property
    def threads(self) -> int:
        return self.block_units * self.lanes

    @property
    def stride(self) -> int:
        """The floats from one unit to the next, so that a warp reads from different banks."""
        return self.inputs + (self.lanes - self.inputs) % WARP

    @property
    def in_shared_memory(self) -> bool:
        return self.block_units <= self.capacity

    @property
    def capacity(self) -> int:
        """The units that fit in a block's shared memory."""
        return (runtime.shared_memory_limit() - REDUCTION_BYTES) // (4 * self.stride)

    @property
    def shared_bytes(self) -> int:
        return REDUCTION_BYTES + self.in_shared_memory * self.block_units * self.stride * 4

    def workspace(self, maps: int) -> tuple[Any, ...]:
        """The members of the struct `Workspace`, for one launch of each map."""
        xp, shape = cupy(), (maps, self.team, self.block_units, self.stride)
        vectors = None if self.in_shared_memory else xp.empty(shape, np.float32)
        buffers = None if self.team == 1 else xp.zeros((maps, 2, self.team), np.uint64)
        return vectors, buffers, self.lanes, self.stride

    def launches(self, maps: int) -> Iterator[range]:
        """The maps of each launch. The blocks of teams must all be on the GPU at once."""
        size = 65_535 if self.team == 1 else runtime.multiprocessors() // self.team
        return (range(first, min(first + size, maps)) for first in range(0, maps, size))

    def launch(self, kernel: tuple[str, str], jobs: Sequence[Sequence[Any]], maps: int) -> None:
        grid = self.team, maps
        runtime.launch(*kernel, jobs, grid, self.threads, self.shared_bytes, self.team > 1)


def partition(maps: int, units: int, inputs: int, max_threads: int) -> Partition:
    """One block for a map if it fits, since blocks take far longer than warps to agree."""
    processors = runtime.multiprocessors()
    if units > processors * max_threads:
        raise InputError(
            f"a map of {units:,} units is beyond this GPU's limit of "
            f"{processors * max_threads:,}; choose the device 'cpu'"
        )
    alone = _with_blocks(1, units, inputs, max_threads)
    if alone.threads <= max_threads and alone.in_shared_memory:
        return alone
    wanted = min(units * inputs // _WEIGHTS_PER_BLOCK, processors // maps)
    for blocks in range(max(wanted, 2), processors):
        team = _with_blocks(blocks, units, inputs, max_threads)
        if team.threads <= max_threads and team.in_shared_memory:
            return team
    return _with_blocks(processors, units, inputs, max_threads)


def _with_blocks(blocks: int, units: int, inputs: int, max_threads: int) -> Partition:
    block_units = math.ceil(units / blocks)
    most_lanes = max(1, min(WARP, inputs // _INPUTS_PER_LANE, max_threads // block_units))
    lanes = 2 ** int(math.log2(most_lanes))
    block_units += -block_units % (WARP // lanes)
    return Partition(lanes, block_units, math.ceil(units / block_units), inputs)
