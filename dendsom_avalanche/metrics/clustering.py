"""Clustering metrics. One that is undefined, as for a single cluster, is NaN.

The definitions are scikit-learn's, where it has them. This code is faster because the metrics share
one pass over the pairs of samples, and distances are computed once for any number of clusterings.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.metrics import euclidean_distances

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.cpu.clusters import centroid_distances, extreme_pairs, sum_by_cluster

_MAX_SPARSE_DENSITY = 0.05  # With more non-zeros, a dense product is faster than a sparse one.
MAX_PAIRWISE = 4096
"""With more samples, the silhouette and Dunn's index use a fixed random subset of this size."""


class Points:
    """Dense or sparse samples, with cached distances for scoring many clusterings of them."""

    def __init__(self, samples: np.ndarray | sparse.sparray) -> None:
        rows = samples if sparse.issparse(samples) else np.reshape(samples, (len(samples), -1))
        if not sparse.issparse(rows):  # Centring avoids cancellation in the squared distances.
            rows = rows - np.median(rows[:MAX_PAIRWISE], axis=0).astype(float)
        self._rows = sparse.csr_array(rows, dtype=float)
        count = self._rows.shape[0]
        self._subset = np.sort(np.random.default_rng(0).permutation(count)[:MAX_PAIRWISE])

    def measures(self, clusters: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """All measures that need no prototypes. Cluster numbers may have gaps.

        Labels count from 0. "mse" is measured from the cluster centroids.
        """
        if not len(clusters) == len(labels) == self._rows.shape[0]:
            raise InputError(
                f"there are {self._rows.shape[0]} samples, but {len(clusters)} cluster numbers "
                f"and {len(labels)} labels"
            )
        clusters, sizes = _renumbered(clusters)
        classes = int(labels.max()) + 1
        contingency = np.bincount(clusters * classes + labels, minlength=len(sizes) * classes)
        majority = contingency.reshape(-1, classes).max(axis=1)
        return {
            "purity": majority.sum() / len(clusters),
            "mean_purity": (majority / sizes).mean(),
            **self._centroid_metrics(clusters, sizes),
            **self._pairwise_metrics(*_renumbered(clusters[self._subset])),
            "clusters": len(sizes),
        }

    @cached_property
    def _distances(self) -> np.ndarray:
        rows = self._rows[self._subset]
        if rows.nnz > _MAX_SPARSE_DENSITY * math.prod(rows.shape):
            rows = rows.toarray()
        return np.ascontiguousarray(euclidean_distances(rows), np.float32)

    @cached_property
    def _distance_bounds(self) -> np.ndarray:
        """Each sample's least and greatest distance to earlier samples, as int32 bits."""
        earlier = (row[:number] for number, row in enumerate(self._distances))
        bounds = [(row.min(initial=np.inf), row.max(initial=0)) for row in earlier]
        return np.array(bounds, np.float32).T.copy().view(np.int32)

    def _centroid_metrics(self, clusters: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
        rows, count, k = self._rows, len(clusters), len(sizes)
        centroids, squared = np.zeros((k, rows.shape[1])), np.empty(count)
        centroid_distances(
            rows.data, rows.indices, rows.indptr, clusters, sizes, centroids, squared
        )
        products = centroids @ centroids.T
        norms = products.diagonal()
        squared += norms[clusters]
        squared[squared < 1e-12 * norms[clusters]] = 0  # Remove rounding error at a centroid.
        within = squared.sum()
        scores = {"mse": within / count, "davies_bouldin": np.nan, "calinski_harabasz": np.nan}
        if 1 < k < count:
            separations = np.maximum(norms[:, None] + norms - 2 * products, 0)
            scatter = np.bincount(clusters, np.sqrt(squared)) / sizes
            ratios = (scatter[:, None] + scatter) / np.sqrt(
                np.where(separations > 0, separations, np.inf)
            )
            between = sizes @ separations @ sizes / (2 * count)
            if between > 0:
                scores["davies_bouldin"] = ratios.max(axis=1).mean()
            if within > 0:
                scores["calinski_harabasz"] = between * (count - k) / (within * (k - 1))
        return scores

    def _pairwise_metrics(self, clusters: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
        count = len(clusters)
        if not 1 < len(sizes) < count:
            return {"silhouette": np.nan, "dunn": np.nan}
        sums = np.zeros((len(sizes), count), np.float32)
        sum_by_cluster(self._distances, np.argsort(clusters, kind="stable"), sizes.cumsum(), sums)
        bits = extreme_pairs(
            self._distances.view(np.int32), clusters.astype(np.int32), *self._distance_bounds
        )
        between, within = np.array(bits, np.int32).view(np.float32)
        own, others = (clusters, np.arange(count)), sizes[clusters] - 1
        intra = sums[own] / np.maximum(others, 1)
        sums[own] = np.inf
        nearest = (sums / sizes[:, None].astype(np.float32)).min(axis=0)
        larger = np.maximum(intra, nearest)
        mask = (others > 0) & (larger > 0)  # A sample alone in its cluster scores 0.
        return {
            "silhouette": ((nearest - intra)[mask] / larger[mask]).sum() / count,
            "dunn": between / within if within else np.nan,
        }


def prototype_measures(distances: np.ndarray) -> dict[str, float]:
    """From each sample's distance to its prototype: the mean square, and the mean."""
    return {"mse": distances @ distances / len(distances), "quantization_error": distances.mean()}


def topographic_error(
    are_neighbours: Callable[..., np.ndarray], winners: np.ndarray, second_winners: np.ndarray
) -> float:
    """The share of samples whose two nearest units are not neighbours."""
    if (winners == second_winners).any():  # There is only one unit.
        return np.nan
    return 1 - are_neighbours(winners, second_winners).mean()


def _renumbered(clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clusters counted from 0 without gaps, and their sizes."""
    from_zero = clusters - clusters.min()
    sizes = np.bincount(from_zero)
    return (np.cumsum(sizes > 0) - 1)[from_zero], sizes[sizes > 0]
