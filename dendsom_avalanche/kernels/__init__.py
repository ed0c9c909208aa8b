"""The numerical back ends, behind one interface. They take and return arrays."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.devices import resolve_device
from dendsom_avalanche.kernels.interface import (
    Fields,
    Layout,
    Maps,
    Network,
    NetworkLayout,
    Samples,
)

__all__ = [
    "Fields",
    "Layout",
    "Maps",
    "NetworkLayout",
    "Samples",
    "create_maps",
    "create_network",
    "on_device",
    "resolve_device",
    "restore_maps",
    "restore_network",
    "training_together",
]


def create_maps(weights: np.ndarray, layout: Layout, device: str) -> Maps:
    """Create maps on a device, from weights of shape (maps, units, inputs)."""
    from dendsom_avalanche.kernels.cpu import maps

    return on_device(maps.Maps(weights, layout), device)


def create_network(weights: np.ndarray, layout: NetworkLayout, device: str) -> Network:
    """Create a dynamic network on a device, from weights of shape (units, inputs)."""
    from dendsom_avalanche.kernels.cpu import network

    return on_device(network.Network(weights, layout), device)


def restore_maps(state: dict[str, np.ndarray], layout: Layout) -> Maps:
    """Rebuild maps on the CPU from the result of `Maps.state`."""
    from dendsom_avalanche.kernels.cpu import maps

    return maps.Maps.from_state(state, layout)


def restore_network(state: dict[str, np.ndarray], layout: NetworkLayout) -> Network:
    """Rebuild a network on the CPU from the result of `Network.state`."""
    from dendsom_avalanche.kernels.cpu import network

    return network.Network.from_state(state, layout)


def on_device[Model: (Maps, Network)](model: Model, device: str) -> Model:
    """Return the model on a device. If it had to move, the original must no longer be used."""
    if model.device == resolve_device(device):
        return model
    from dendsom_avalanche.kernels.cuda import maps, network

    source: Any = model
    if model.device == "cuda":
        return source.to_cpu()
    cuda_class: Any = maps.Maps if isinstance(source.layout, Layout) else network.Network
    return cuda_class(source)


def training_together(device: str) -> AbstractContextManager[None]:
    """On a GPU, defer the training of networks to the end of the block, and batch the launches."""
    if device != "cuda":
        return nullcontext()
    from dendsom_avalanche.kernels.cuda import network

    return network.training_together()
