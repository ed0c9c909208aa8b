"""Threads that share one large map.

Each member searches and moves its own units, and after each search all agree on the winner. A
step takes microseconds, less than waking a sleeping thread, so members wait by spinning.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from dendsom_avalanche.kernels.cpu.jit import helper

# A member's row on the board. Offers alternate between two places, since a member can be one
# round ahead of the slowest reader.
_POSTED, _ROUND, _OFFERS = 0, 1, 2
_ROW = 32  # Rows far apart share no cache line.
_SPINS_BEFORE_YIELDING = 2000

_yield_processor = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.intc()
)


class Member(NamedTuple):
    """One thread's place in a team, and the units [first, last) that it owns."""

    board: np.ndarray
    rank: int
    first: int
    last: int


def new_board(members: int) -> np.ndarray:
    return np.zeros((members, _ROW))


def disband(board: np.ndarray) -> None:
    """Free those who wait for a member that has failed or will never start."""
    board[:, _POSTED] = np.inf


@helper
def agree_on_winner(member: Member, unit: int, score: float) -> int:
    """Offer this member's best unit, and return the best of all offers."""
    own = member.board[member.rank]
    own[_ROUND] += 1
    place = _OFFERS + 2 * (int(own[_ROUND]) % 2)
    own[place], own[place + 1] = unit, score
    _publish(own[_POSTED:], own[_ROUND])
    winner, best = 0, -np.inf
    for rank in range(len(member.board)):
        other, spins = member.board[rank], 0
        while _observe(other[_POSTED:]) < own[_ROUND]:
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:  # The other member may be waiting for this core.
                _yield_processor()
        if other[place + 1] > best:
            winner, best = int(other[place]), other[place + 1]
    return winner


@intrinsic
def _publish(_: Any, array: Any, value: Any) -> Any:
    """Write `array[0]`; whoever observes it also sees every earlier write."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        builder.store_atomic(arguments[1], data, "release", 8)

    return types.void(array, types.float64), emit


@intrinsic
def _observe(_: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load_atomic(data, "acquire", 8)

    return types.float64(array), emit
