"""Standard clustering methods, to compare the dynamic networks with."""

from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
from pydantic import PositiveFloat, PositiveInt
from sklearn import cluster, neighbors
from sklearn.metrics import euclidean_distances

from dendsom_avalanche.data.regimes import RECOVERY_SAMPLES
from dendsom_avalanche.learners.type_aliases import Matrix
from dendsom_avalanche.registry import (
    Clusterer,
    Context,
    InputError,
    Parameters,
    Problem,
    Unsuitable,
    hookimpl,
)

_NOT_STREAMING = ("regular", "batch")
_MAX_MEDOID_SAMPLES = 20_000


class Clusters(Parameters):
    n_clusters: PositiveInt = 25


class MiniBatches(Clusters):
    batch_size: PositiveInt = 100


class Density(Parameters):
    eps: PositiveFloat | None = None
    """By default, the median distance at which a sample has `min_samples` neighbours."""
    min_samples: PositiveInt = 5


class MiniBatchKMeans:
    """Splits each `partial_fit` into minibatches, since scikit-learn takes one step per call."""

    def __init__(self, hparams: MiniBatches, context: Context) -> None:
        self._size = max(hparams.batch_size, hparams.n_clusters)
        self._model = cluster.MiniBatchKMeans(
            hparams.n_clusters, batch_size=self._size, random_state=context.seed
        )

    def partial_fit(self, X: Matrix) -> None:
        for start in range(0, X.shape[0], self._size):
            self._model.partial_fit(X[start : start + self._size])
        self.cluster_centers_ = self._model.cluster_centers_


class KMedoids:
    def __init__(self, hparams: Clusters, context: Context) -> None:
        self._count, self._seed = hparams.n_clusters, context.seed

    def fit(self, X: Matrix) -> None:
        from kmedoids import fasterpam

        result = fasterpam(euclidean_distances(X), self._count, random_state=self._seed, n_cpu=1)
        self.cluster_centers_ = X[result.medoids.astype(int)]


class DBSCAN:
    """Its noise counts as one more cluster."""

    def __init__(self, hparams: Density, _: Context) -> None:
        self._eps, self._neighbours = hparams.eps, hparams.min_samples

    def fit(self, X: Matrix) -> None:
        eps = self._eps
        if eps is None:
            distances, _ = neighbors.NearestNeighbors().fit(X).kneighbors(X, self._neighbours)
            eps = float(np.median(distances[:, -1]) + np.finfo(np.float32).eps)
        self.labels_ = cluster.DBSCAN(eps, min_samples=self._neighbours).fit_predict(X)


def _k_means(hparams: Clusters, context: Context) -> cluster.KMeans:
    return cluster.KMeans(hparams.n_clusters, random_state=context.seed)


def _check_size(hparams: Clusters | Density, problem: Problem) -> None:
    name = "n_clusters" if isinstance(hparams, Clusters) else "min_samples"
    limit = (
        RECOVERY_SAMPLES if problem.scenario == "drift" else problem.test_samples // problem.tasks
    )
    if getattr(hparams, name) > limit:
        raise InputError(f"{name} is {getattr(hparams, name)}, but it starts from {limit} samples")


def _check_medoids(hparams: Clusters, problem: Problem) -> None:
    _check_size(hparams, problem)
    if not find_spec("kmedoids"):  # Its licence is the GPL, so it is the user's choice.
        raise Unsuitable("it needs a library: pip install kmedoids")
    if problem.test_samples / problem.tasks > _MAX_MEDOID_SAMPLES:
        raise Unsuitable(
            f"it holds all distances, so takes at most {_MAX_MEDOID_SAMPLES:,} samples"
        )


@hookimpl
def dendsom_clusterers() -> Iterator[Clusterer]:
    yield Clusterer(
        name="k-means",
        summary="scikit-learn's KMeans",
        build=_k_means,
        check=_check_size,
        parameters=Clusters,
        scenarios=_NOT_STREAMING,
    )
    yield Clusterer(
        name="mini-batch-k-means",
        summary="scikit-learn's MiniBatchKMeans",
        build=MiniBatchKMeans,
        check=_check_size,
        parameters=MiniBatches,
    )
    yield Clusterer(
        name="k-medoids",
        summary="FasterPAM, from the kmedoids library",
        build=KMedoids,
        parameters=Clusters,
        check=_check_medoids,
        scenarios=_NOT_STREAMING,
    )
    yield Clusterer(
        name="dbscan",
        summary="scikit-learn's DBSCAN",
        build=DBSCAN,
        check=_check_size,
        parameters=Density,
        scenarios=_NOT_STREAMING,
    )
