"""Which device does the work, and arrays that live on one."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from dendsom_avalanche.errors import InputError, one_line, unknown

DEVICES = ("auto", "cpu", "cuda")

_DLPACK_CUDA = (2, 13)  # Device memory and managed memory.


def cupy() -> Any:
    return import_module("cupy")


@cache
def why_no_gpu() -> str | None:
    try:
        if not cupy().cuda.is_available():
            return "CuPy finds no GPU (is NVIDIA's driver installed?)"
        cupy().arange(2).get()  # It compiles a kernel, which shows a missing NVRTC or an old card.
    except ModuleNotFoundError:
        return "CuPy is not installed (pip install cupy-cuda13x, or cupy-cuda12x for CUDA 12)"
    except Exception as error:
        return f"CuPy does not work ({one_line(error)})"
    return None


def resolve_device(device: str) -> str:
    """The kind of device that will do the work: "cpu" or "cuda"."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if device == "cuda" and why_no_gpu():
        raise InputError(f"cannot use the device 'cuda': {why_no_gpu()}; or choose 'cpu' or 'auto'")
    return "cpu" if device == "cpu" or why_no_gpu() else "cuda"


def gpu_name() -> str | None:
    if why_no_gpu():
        return None
    return cupy().cuda.runtime.getDeviceProperties(cupy().cuda.Device().id)["name"].decode()


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_CUDA


def namespace(array: Any) -> Any:
    return cupy() if is_on_gpu(array) else np


def borrow(array: Any) -> Any:
    """Any library's GPU array as CuPy's, without a copy.

    CuPy gets the array and not a capsule, so its stream waits for the one that fills the array.
    """
    if reason := why_no_gpu():
        raise InputError(f"an array is on a GPU, but {reason}")
    return cupy().from_dlpack(array.detach() if hasattr(array, "detach") else array)


def check_card(array: Any) -> None:
    """Kernels run on CuPy's current GPU, and it would copy from another without waiting."""
    if array.device.id != (current := cupy().cuda.Device().id):
        raise InputError(f"an array is on GPU {array.device.id}, but CuPy is using GPU {current}")


def to_host(array: Any) -> Any:
    if not is_on_gpu(array):
        return array
    # A torch tensor can come home without CuPy.
    return array.numpy(force=True) if hasattr(array, "numpy") else borrow(array).get()
