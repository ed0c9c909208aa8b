"""Loops of the clustering metrics. Clusters are numbered from 0, and none is empty."""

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
        centroid, weight = centroids[clusters[row]], 1 / sizes[clusters[row]]
        for entry in range(uintp(row_starts[row]), uintp(row_starts[row + 1])):
            centroid[uintp(columns[entry])] += weight * values[entry]
    for row in range(len(clusters)):
        centroid, total = centroids[clusters[row]], 0.0
        for entry in range(uintp(row_starts[row]), uintp(row_starts[row + 1])):
            total += values[entry] * (values[entry] - 2 * centroid[uintp(columns[entry])])
        squares[row] = total


@kernel
def sum_by_cluster(
    distances: np.ndarray, members: np.ndarray, ends: np.ndarray, sums: np.ndarray
) -> None:
    """Add the rows of each cluster's members, which end at `ends[cluster]`, into `sums`."""
    for cluster in range(len(ends)):
        total, start = sums[cluster], ends[cluster - 1] if cluster else 0
        # Reading four rows at once uses more of the memory bandwidth.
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
    """Return the smallest distance between clusters, and the largest within one.

    `nearest` and `farthest` bound each row, so that most rows are skipped. All three arrays hold
    float32 bits as int32: the order is the same, and LLVM vectorises integer minima and maxima.
    """
    infinity = np.int32(np.iinfo(np.int32).max)
    between, within = infinity, np.int32(0)
    for row in range(len(clusters)):
        if nearest[row] < between or farthest[row] > within:
            for other in range(row):
                distance, same_cluster = distances[row, other], clusters[other] == clusters[row]
                between = min(between, infinity if same_cluster else distance)
                within = max(within, distance if same_cluster else np.int32(0))
    return between, within
