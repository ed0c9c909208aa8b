"""BatchSOM beside somoclu and TorchSOM, which each get the epochs that they have by default."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import pairwise_distances_argmin_min
from somoclu import Somoclu
from torchsom import SOM as TorchSOM

from benchmarks.speed.timing import print_table, ratio
from dendsom_avalanche import BatchSOM
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.data.public import load_idx

_SHAPE, _SAMPLES, _EPOCHS = (10, 10), 20_000, 10


def report(data_dir: Path, _: int) -> None:
    mnist = as_floats(load_idx("MNIST", data_dir).train_x[:_SAMPLES]).reshape(_SAMPLES, -1)
    rows = {}
    for title, x in {"MNIST": mnist, "Embeddings": _embeddings()}.items():
        _ours(x[:500])  # Loads the libraries.
        fits = {"BatchSOM": _ours, "somoclu": _somoclu, "TorchSOM": _torchsom}
        results = {name: _measure(fit, x) for name, fit in fits.items()}
        for name, (seconds, error) in results.items():
            rows[f"{title}, {name}"] = {
                "Seconds": ratio(seconds),
                "Time over BatchSOM's": ratio(seconds / results["BatchSOM"][0]),
                "Quantisation error": f"{error:.4g}",
            }
    print_table("Ten epochs of a 10x10 map", rows)


def _measure(fit: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> tuple[float, float]:
    start = time.perf_counter()
    weights = fit(x)
    seconds = time.perf_counter() - start
    return seconds, pairwise_distances_argmin_min(x, weights.reshape(-1, x.shape[1]))[1].mean()


def _embeddings() -> np.ndarray:
    """Rows of unit length in 200 clusters, whose variances fall off as those of real ones do."""
    random = np.random.default_rng()
    centres = random.standard_normal((200, 768))[random.integers(200, size=_SAMPLES)]
    x = (centres + random.standard_normal(centres.shape)) / np.sqrt(np.arange(1, 769))
    return (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)


def _ours(x: np.ndarray) -> np.ndarray:
    return BatchSOM(map_shape=_SHAPE, epochs=_EPOCHS, n_jobs=1).fit(x).weights_


def _somoclu(x: np.ndarray) -> np.ndarray:
    som = Somoclu(*_SHAPE)
    som.train(x, epochs=_EPOCHS)
    return som.codebook


def _torchsom(x: np.ndarray) -> np.ndarray:
    som, rows = (
        TorchSOM(*_SHAPE, x.shape[1], _EPOCHS, batch_size=500, device="cpu"),
        torch.from_numpy(x),
    )
    som.initialize_weights(rows, mode="random")
    som.fit(rows, verbose=False)
    return som.weights.detach().numpy()
