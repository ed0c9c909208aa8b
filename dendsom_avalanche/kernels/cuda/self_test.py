"""Holds a tiny case of each CUDA kernel to the CPU's result, on the current GPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu import maps as cpu_maps
from dendsom_avalanche.kernels.cpu import network as cpu_network
from dendsom_avalanche.kernels.cuda import maps, network
from dendsom_avalanche.kernels.interface import Fields, Growth, Law, Layout, NetworkLayout

_SAMPLES = 48
_IMAGE = 2, 6, 5
_MAP_SHAPE = 5, 8  # More units than a warp has threads.
_ROUNDING = 1e-4


def first_difference() -> str | None:
    """What the GPU computes differently, if anything."""
    for (name, expected), (_, result) in zip(_results(False), _results(True), strict=True):
        if not np.allclose(result, expected, rtol=0, atol=_ROUNDING, equal_nan=True):
            return name
    return None


def _results(on_gpu: bool) -> Iterator[tuple[str, np.ndarray]]:
    random = np.random.default_rng(0)
    pixels = random.integers(256, size=(_SAMPLES, np.prod(_IMAGE)), dtype=np.uint8)
    pixels[pixels < 64] = 0
    floats, ones = pixels / np.float32(255), np.ones(_SAMPLES)
    model: Any

    fields = Fields(_IMAGE, patch=(3, 3), stride=(2, 2))
    for name, samples, layout in (
        ("cosine maps", pixels, Layout(fields, _MAP_SHAPE, shared=False, cosine=True)),
        ("a shared Euclidean map", floats, Layout(fields, _MAP_SHAPE, shared=True, cosine=False)),
    ):
        weights = random.random((layout.maps, layout.units, fields.inputs), np.float32)
        model = cpu_maps.Maps(weights, layout)
        model = maps.Maps(model) if on_gpu else model
        yield f"the winners of {name}", model.train(samples, 0.2 * ones, ones, 1)
        yield f"the weights of {name}", model.weights()
        yield f"the search of {name}", model.search(samples, 1)

    for name, growth in ("a dynamic map", None), ("a gas", Growth(2, 4, 0.5, 0.995, 0.03)):
        wiring = NetworkLayout(_MAP_SHAPE, floats.shape[1], window=5, per_unit=True, growth=growth)
        weights = random.random((wiring.units, wiring.inputs), np.float32)
        if growth:
            weights[2:] = np.nan
        model = cpu_network.Network(weights, wiring)
        model = network.Network(model) if on_gpu else model
        law = Law(0.05 * ones, 0 * ones if growth else 5 * ones, power=1, least=0, most=1)
        yield f"the steps of {name}", np.stack(model.train(floats, law))
        yield f"the weights of {name}", model.weights()
        yield f"the search of {name}", np.stack(model.search(floats, 1))
