"""The peers that run on a CPU or a GPU: TorchSOM, and the product of any winner search."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torchsom import SOM as TorchSOM

from benchmarks.speed.timing import Trial, ready
from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.kernels import Layout

BATCH = 500


def matrix_product(
    layout: Layout, samples: int, in_numpy: bool = False, device: str = "cpu"
) -> Trial:
    """The dense winner search alone: no gathering of patches, no argmax and no update."""
    maps, inputs = layout.maps, layout.fields.inputs
    patches = torch.rand(maps, BATCH, inputs, device=device)
    weights = torch.rand(maps, inputs, layout.units, device=device)
    out = torch.bmm(patches, weights)
    repeats = range(samples * layout.fields.count // maps // BATCH)
    arrays = [tensor.numpy() if in_numpy else tensor for tensor in (patches, weights, out)]
    multiply: Any = np.matmul if in_numpy else torch.bmm
    return ready(lambda: [multiply(*arrays[:2], out=arrays[2]) for _ in repeats])


def torchsom(layout: Layout, device: str = "cpu") -> Any:
    options = {"epochs": 1, "batch_size": BATCH, "distance_function": metric_of(layout)}
    return TorchSOM(*layout.map_shape, layout.fields.inputs, **options, device=device)


def torchsom_pass(layout: Layout, rows: torch.Tensor) -> Trial:
    def prepare() -> Callable[[], Any]:
        som = torchsom(layout, rows.device.type)
        return lambda: som.fit(rows, verbose=False)

    return prepare


def central_patches(x: Any, layout: Layout, count: int) -> Any:
    """The central field of the first samples."""
    if sparse.issparse(x):
        return x[:count]
    images = x[:count].reshape(-1, *layout.fields.image)
    patches = images[..., *layout.fields.window(layout.fields.count // 2)]
    return as_floats(patches.reshape(len(images), -1))


def dense(rows: Any) -> np.ndarray:
    return rows.toarray() if sparse.issparse(rows) else rows


def metric_of(layout: Layout) -> str:
    return "cosine" if layout.cosine else "euclidean"
