"""The loops behind the clustering measures. Clusters are numbered from 0, and none is empty."""

import numpy as np
from numpy import uintp

from dendsom_avalanche.kernels.cpu.jit import kernel


@kernel
def centroid_distances(
    values: np.ndarray,
    columns: np.ndarray,
    row_starts: np.ndarray,
    clusters: np.ndarray,
    sizes: np.ndarray,
    centroids: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Add the rows of a CSR matrix into zeroed `centroids`, and write each row's |x|^2 - 2 x.c."""
    for row in range(len(clusters)):
        centroid, share = centroids[clusters[row]], 1 / sizes[clusters[row]]
        for entry in range(uintp(row_starts[row]), uintp(row_starts[row + 1])):
            centroid[uintp(columns[entry])] += share * values[entry]
    for row in range(len(clusters)):
        centroid, total = centroids[clusters[row]], 0.0
        for entry in range(uintp(row_starts[row]), uintp(row_starts[row + 1])):
            total += values[entry] * (values[entry] - 2 * centroid[uintp(columns[entry])])
        squares[row] = total


@kernel
def sum_by_cluster(
    distances: np.ndarray, members: np.ndarray, ends: np.ndarray, sums: np.ndarray
) -> None:
    """Add the rows of each cluster's members, which end at `ends[cluster]`, into its sums."""
    for cluster in range(len(ends)):
        total, start = sums[cluster], ends[cluster - 1] if cluster else 0
        # Four rows at a time, since memory serves several streams faster than one.
        while start + 4 <= ends[cluster]:
            a, b = distances[members[start]], distances[members[start + 1]]
            c, d = distances[members[start + 2]], distances[members[start + 3]]
            for other in range(len(total)):
                total[other] += (a[other] + b[other]) + (c[other] + d[other])
            start += 4
        for member in members[start : ends[cluster]]:
            for other in range(len(total)):
                total[other] += distances[member, other]


@kernel
def extreme_pairs(
    distances: np.ndarray, clusters: np.ndarray, nearest: np.ndarray, farthest: np.ndarray
) -> tuple[np.int32, np.int32]:
    """The least distance between clusters, and the greatest within one.

    `nearest` and `farthest` bound each row, so that most are skipped. All three hold the bits of
    float32 as int32, which sort alike and, unlike floats, allow vector minima and maxima.
    """
    never = np.int32(np.iinfo(np.int32).max)
    between, within = never, np.int32(0)
    for row in range(len(clusters)):
        if nearest[row] < between or farthest[row] > within:
            for other in range(row):
                distance, together = distances[row, other], clusters[other] == clusters[row]
                between = min(between, never if together else distance)
                within = max(within, distance if together else np.int32(0))
    return between, within
