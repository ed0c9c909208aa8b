"""The self-organising map's loop: find the winner, then update it and its neighbours."""

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.codebook import Codebook, best_unit, select_map
from dendsom_avalanche.kernels.cpu.jit import kernel
from dendsom_avalanche.kernels.cpu.neighbourhood import Scratch, update_neighbourhood
from dendsom_avalanche.kernels.cpu.patches import PackedPatches, get_patch
from dendsom_avalanche.kernels.cpu.products import begin_block, dot_products
from dendsom_avalanche.kernels.cpu.team import Worker, all_reduce_argmax


@kernel
def process_block(
    codebooks: Codebook,
    map_shape: tuple[int, int],
    cosine: bool,
    field_table: np.ndarray,
    patches: PackedPatches,
    learning_rates: np.ndarray,
    radii: np.ndarray,
    worker: Worker,
    scratch: Scratch,
    winners: np.ndarray,
    offset: int,
) -> None:
    """Train some maps on a block of samples, and write `winners[field, offset + sample]`.

    With learning rates of 0 it only searches. `field_table[m]` has a row (field column, top image
    row, map, field) for each field of one map. Maps are the outer loop, so that a map stays in the
    L1 cache for the whole block.
    """
    units = worker.first, worker.last
    for map_fields in field_table:
        codebook = select_map(codebooks, map_fields[0, 2])
        begin_block(scratch.products, patches, map_fields)
        for sample in range(len(learning_rates)):
            for field in range(len(map_fields)):
                step = sample * len(map_fields) + field
                patch = get_patch(patches, map_fields[field, 0], sample, map_fields[field, 1], step)
                dots, x_norm2 = dot_products(codebook.vectors, patch, *units, scratch.products)
                winner = 0  # The cosine of an all-zero patch is undefined.
                if x_norm2 > 0 or not cosine:
                    winner, score = best_unit(codebook, *units, dots)
                    if len(worker.mailboxes) > 1:
                        winner = all_reduce_argmax(worker, winner, score)
                if worker.rank == 0:
                    winners[uintp(map_fields[field, 3]), uintp(offset + sample)] = winner
                # If read earlier, LLVM hoists a logarithm that most steps do not need.
                lr, radius = learning_rates[sample], radii[sample]
                update_neighbourhood(
                    codebook, patch, x_norm2, winner, lr, radius, map_shape, units, scratch, cosine
                )
