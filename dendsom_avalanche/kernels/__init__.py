"""Arrays in, arrays out: the numerical back ends, behind one interface."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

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

Model = TypeVar("Model", Maps, Network)


def create_maps(weights: np.ndarray, layout: Layout, device: str) -> Maps:
    """Hand weights of shape (maps, units, inputs) to the device's back end."""
    from dendsom_avalanche.kernels.cpu import maps

    return on_device(maps.Maps(weights, layout), device)


def create_network(weights: np.ndarray, layout: NetworkLayout, device: str) -> Network:
    """Hand weights of shape (units, inputs) to the device's back end."""
    from dendsom_avalanche.kernels.cpu import network

    return on_device(network.Network(weights, layout), device)


def restore_maps(state: dict[str, np.ndarray], layout: Layout) -> Maps:
    """From what `Maps.state` gave, on the CPU."""
    from dendsom_avalanche.kernels.cpu import maps

    return maps.Maps.restored(state, layout)


def restore_network(state: dict[str, np.ndarray], layout: NetworkLayout) -> Network:
    """From what `Network.state` gave, on the CPU."""
    from dendsom_avalanche.kernels.cpu import network

    return network.Network.restored(state, layout)


def on_device(model: Model, device: str) -> Model:
    """The model itself if it is there already, and otherwise its successor there."""
    if model.device == resolve_device(device):
        return model
    from dendsom_avalanche.kernels.cuda import maps, network

    moving: Any = model
    if model.device == "cuda":
        return moving.to_cpu()
    successor: Any = maps.Maps if isinstance(moving.layout, Layout) else network.Network
    return successor(moving)


def training_together(device: str) -> AbstractContextManager[None]:
    """On a GPU, the networks that are trained inside share their launches, at the end."""
    if device != "cuda":
        return nullcontext()
    from dendsom_avalanche.kernels.cuda import network

    return network.training_together()
