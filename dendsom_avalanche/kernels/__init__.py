"""Arrays in, arrays out: the numerical back ends, behind one interface."""

from importlib import import_module

import numpy as np

from dendsom_avalanche.errors import InputError, unknown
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
    "resolve_device",
]

DEVICES = ("auto", "cpu", "cuda")


def resolve_device(device: str) -> str:
    """The kind of device that will do the work, which also names its back end's package."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if device == "cuda":
        raise InputError("this version has no CUDA back end; use the device 'cpu' or 'auto'")
    return "cpu"


def create_maps(weights: np.ndarray, layout: Layout, device: str) -> Maps:
    """Hand weights of shape (maps, units, inputs) to the device's back end."""
    return import_module(f"{__name__}.{resolve_device(device)}.maps").Maps(weights, layout)


def create_network(weights: np.ndarray, layout: NetworkLayout, device: str) -> Network:
    """Hand weights of shape (units, inputs) to the device's back end."""
    return import_module(f"{__name__}.{resolve_device(device)}.network").Network(weights, layout)
