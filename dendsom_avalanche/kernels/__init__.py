"""Arrays in, arrays out: the numerical back ends, behind one interface."""

import numpy as np

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels.interface import Fields, Layout, Maps, Samples

__all__ = ["Fields", "Layout", "Maps", "Samples", "create_maps", "resolve_device"]

DEVICES = ("auto", "cpu", "cuda")


def resolve_device(device: str) -> str:
    """The kind of device that will do the work."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if device == "cuda":
        raise InputError("this version has no CUDA back end; use the device 'cpu' or 'auto'")
    return "cpu"


def create_maps(weights: np.ndarray, layout: Layout, device: str) -> Maps:
    """Hand weights of shape (maps, units, inputs) to the device's back end."""
    from dendsom_avalanche.kernels.cpu.maps import CpuMaps

    return {"cpu": CpuMaps}[resolve_device(device)](weights, layout)
