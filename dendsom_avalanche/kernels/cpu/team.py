"""A team of threads that train one large map.

Each worker searches and updates its own units, and an all-reduce after each search finds the
winner. A step takes microseconds, less than waking a thread, so workers spin while they wait.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from dendsom_avalanche.kernels.cpu.jit import inlined
from dendsom_avalanche.kernels.cpu.lanes import Intrinsic

# The layout of a worker's mailbox. Its (unit, score) alternates between two slots, since it can be
# one round ahead of the slowest reader.
_POSTED_ROUND, _ROUND, _CANDIDATES = 0, 1, 2
_MAILBOX_SIZE = 32  # Padded, so that no two mailboxes share a cache line.
_SPINS_BEFORE_YIELDING = 2000

_yield_processor = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.intc()
)


class Worker(NamedTuple):
    """One thread of a team, which owns the units [first, last)."""

    mailboxes: np.ndarray
    rank: int
    first: int
    last: int


def new_mailboxes(workers: int) -> np.ndarray:
    return np.zeros((workers, _MAILBOX_SIZE))


def abort(mailboxes: np.ndarray) -> None:
    """Release the workers that are waiting for one that has failed or will never start."""
    mailboxes[:, _POSTED_ROUND] = np.inf


@inlined
def all_reduce_argmax(worker: Worker, unit: int, score: float) -> int:
    """Post this worker's best unit, wait for the others, and return the best of all."""
    own = worker.mailboxes[worker.rank]
    own[_ROUND] += 1
    slot = _CANDIDATES + 2 * (int(own[_ROUND]) % 2)
    own[slot], own[slot + 1] = unit, score
    _store_release(own[_POSTED_ROUND:], own[_ROUND])
    winner, best = 0, -np.inf
    for rank in range(len(worker.mailboxes)):
        other, spins = worker.mailboxes[rank], 0
        while _load_acquire(other[_POSTED_ROUND:]) < own[_ROUND]:
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:  # The other worker may need this core.
                _yield_processor()
        if other[slot + 1] > best:
            winner, best = int(other[slot]), other[slot + 1]
    return winner


@intrinsic
def _store_release(_: Any, array: types.Array, value: types.Float) -> Intrinsic:
    """Write `array[0]` atomically, with release ordering."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        builder.store_atomic(args[1], data, "release", 8)

    return types.void(array, types.float64), codegen


@intrinsic
def _load_acquire(_: Any, array: types.Array) -> Intrinsic:
    """Read `array[0]` atomically, with acquire ordering."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.load_atomic(data, "acquire", 8)

    return types.float64(array), codegen
