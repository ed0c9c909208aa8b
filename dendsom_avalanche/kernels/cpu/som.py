"""The self-organising map's loop: find the winner, then pull it and its neighbours."""

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.codebook import Codebook, best_unit, select_map
from dendsom_avalanche.kernels.cpu.jit import kernel
from dendsom_avalanche.kernels.cpu.neighbourhood import Scratch, pull_neighbourhood
from dendsom_avalanche.kernels.cpu.patches import Strips, cut_patch
from dendsom_avalanche.kernels.cpu.products import line_up, multiply
from dendsom_avalanche.kernels.cpu.team import Member, agree_on_winner


@kernel
def present(
    books: Codebook,
    map_shape: tuple[int, int],
    cosine: bool,
    wiring: np.ndarray,
    strips: Strips,
    rates: np.ndarray,
    radii: np.ndarray,
    member: Member,
    scratch: Scratch,
    winners: np.ndarray,
    offset: int,
) -> None:
    """Show a block of samples to some maps, and write `winners[field, offset + sample]`.

    `wiring[m]` has a row (strip, top image row, map, field) for each field that feeds one map.
    Maps are the outer loop, so that a map stays in the first-level cache for the whole block.
    """
    owned = member.first, member.last
    for feeds in wiring:
        book = select_map(books, feeds[0, 2])
        line_up(scratch.products, strips, feeds)
        for sample in range(len(rates)):
            for feed in range(len(feeds)):
                turn = sample * len(feeds) + feed
                patch = cut_patch(strips, feeds[feed, 0], sample, feeds[feed, 1], turn)
                dots, energy = multiply(book.vectors, patch, *owned, scratch.products)
                winner = 0  # A blank patch has no direction.
                if energy > 0 or not cosine:
                    winner, score = best_unit(book, *owned, dots)
                    if len(member.board) > 1:
                        winner = agree_on_winner(member, winner, score)
                if member.rank == 0:
                    winners[uintp(feeds[feed, 3]), uintp(offset + sample)] = winner
                # Read here: any earlier, LLVM takes a logarithm in every step, needed or not.
                rate, radius = rates[sample], radii[sample]
                pull_neighbourhood(
                    book, patch, energy, winner, rate, radius, map_shape, owned, scratch, cosine
                )
