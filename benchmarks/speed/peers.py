"""Other libraries at the same job, on the CPU."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from minisom import MiniSom
from river.cluster import KMeans
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin
from somoclu import Somoclu

from benchmarks.speed.timing import Trial, best_seconds, ready
from benchmarks.speed.torch_peers import (
    BATCH,
    central_patches,
    dense,
    metric_of,
    torchsom,
    torchsom_pass,
)
from dendsom_avalanche.kernels import Layout


class Peer(NamedTuple):
    """A trial on some patches, which stand for all that our learner sees."""

    name: str
    trial: Trial
    patches: int


def fastest(peers: list[Peer]) -> Peer:
    seconds = best_seconds({peer.name: peer.trial for peer in peers}, rounds=2)
    return min(peers, key=lambda peer: seconds[peer.name] / peer.patches)


def online_learners(x: Any, layout: Layout, has_grid: bool) -> list[Peer]:
    rows = dense(_patches(x, layout, products=3e7, least=10))
    peers = [Peer("MiniSom", minisom_pass(layout.map_shape, rows, metric_of(layout)), len(rows))]
    return peers if has_grid else [*peers, Peer("River", _river(layout.units, rows[:10]), 10)]


def batch_learners(x: Any, layout: Layout, has_grid: bool) -> list[Peer]:
    """One pass in batches, which is another algorithm."""
    patches = _patches(x, layout, products=1e9, least=max(BATCH, 0 if has_grid else layout.units))
    rows = dense(patches)

    def somoclu() -> Callable[[], Any]:
        som = Somoclu(*layout.map_shape)
        return lambda: som.train(rows, epochs=1)

    def k_means() -> Callable[[], Any]:
        model = MiniBatchKMeans(layout.units, init="random", compute_labels=False)
        model.partial_fit(patches)
        return lambda: [
            model.partial_fit(patches[at:][:BATCH]) for at in range(0, len(rows), BATCH)
        ]

    maps = {"TorchSOM": torchsom_pass(layout, torch.from_numpy(rows)), "somoclu": somoclu}
    return _peers(maps if has_grid else {"scikit-learn": k_means}, len(rows))


def searchers(x: Any, layout: Layout, rebuild: bool) -> list[Peer]:
    """They find the winners, and with `rebuild` fetch their weights, but join no patches."""
    patches = _patches(x, layout, products=3e9, least=BATCH)
    rows, som = torch.from_numpy(dense(patches)), torchsom(layout)
    weights = som.weights.detach().numpy().reshape(layout.units, -1)

    def scikit_learn() -> Any:
        winners = pairwise_distances_argmin(patches, weights, metric=metric_of(layout))
        return weights[winners] if rebuild else winners

    def with_torchsom() -> Any:
        with torch.no_grad():
            places = [som.identify_bmus(batch) for batch in rows.split(BATCH)]
            return som.weights[*torch.cat(places).T] if rebuild else places

    return _peers(
        {"scikit-learn": ready(scikit_learn), "TorchSOM": ready(with_torchsom)}, len(rows)
    )


def minisom_pass(map_shape: tuple[int, int], samples: np.ndarray, metric: str) -> Trial:
    def prepare() -> Callable[[], Any]:
        np.ones(28_000_000 // 8)  # Until a large array has been freed, it is up to 10x slower.
        rows, sigma = samples.astype(np.float64), min(1, max(map_shape) / 2)
        som = MiniSom(*map_shape, rows.shape[1], sigma, activation_distance=metric, random_seed=0)
        return lambda: som.train(rows, len(rows))

    return prepare


def _river(units: int, rows: np.ndarray) -> Trial:
    model, samples = KMeans(units, seed=0), [dict(enumerate(row)) for row in rows.tolist()]
    model.learn_one(samples[0])  # It draws its centres when it first meets a feature.
    return ready(lambda: [model.learn_one(sample) for sample in samples])


def _patches(x: Any, layout: Layout, products: float, least: int) -> Any:
    """The central field of as many samples as take about so many products."""
    count = int(np.clip(products / layout.units / layout.fields.inputs, least, 10_000))
    return central_patches(x, layout, count)


def _peers(trials: Mapping[str, Trial], patches: int) -> list[Peer]:
    return [Peer(name, trial, patches) for name, trial in trials.items()]
