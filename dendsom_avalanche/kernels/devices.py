"""Device selection, and moving arrays between NumPy and CuPy."""

import warnings
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from dendsom_avalanche.errors import InputError, one_line, unknown

type Array = Any
"""A NumPy or a CuPy array. CuPy is optional, so its type cannot be imported."""

DEVICES = ("auto", "cpu", "cuda")
NO_CUPY = "CuPy is not installed (pip install cupy-cuda13x, or cupy-cuda12x for CUDA 12)"

_DLPACK_CUDA = (2, 13)  # Device memory and managed memory.


def cupy() -> ModuleType:
    return import_module("cupy")


@cache
def why_no_cupy() -> str | None:
    try:
        if not cupy().cuda.is_available():
            return "CuPy finds no GPU (is NVIDIA's driver installed?)"
    except ModuleNotFoundError:
        return NO_CUPY
    except Exception as error:
        return f"CuPy does not work ({one_line(error)})"
    return None


def why_no_gpu() -> str | None:
    """Return why the kernels cannot run on CuPy's current GPU, or None if they can."""
    return why_no_cupy() or _self_test_error(cupy().cuda.Device().id)


@cache
def _self_test_error(card: int) -> str | None:
    from dendsom_avalanche.kernels.cuda import self_test

    try:
        cupy().arange(2).get()  # Compiles a kernel, so it fails without NVRTC or on an old GPU.
        difference = self_test.first_difference()
    except Exception as error:
        return f"CuPy does not work ({one_line(error)})"
    return difference and f"GPU {card} differs from the CPU in {difference}; please report that"


def resolve_device(device: str) -> str:
    """Return "cpu" or "cuda" for a `device` parameter, which may also be "auto"."""
    gpu_error = None if device == "cpu" else why_no_gpu()
    if gpu_error and device == "auto" and not why_no_cupy():  # A GPU exists but is unusable.
        warnings.warn(f"Using the CPU: {gpu_error}.", RuntimeWarning, stacklevel=1)
    return choose_device(device, gpu_error)


def choose_device(device: str, gpu_error: str | None) -> str:
    """As `resolve_device`, given the reason why no GPU can be used, or None if one can."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if device == "cuda" and gpu_error:
        raise InputError(f"cannot use the device 'cuda': {gpu_error}; or choose 'cpu' or 'auto'")
    return "cpu" if device == "cpu" or gpu_error else "cuda"


def gpu_name() -> str | None:
    if why_no_cupy():
        return None
    return cupy().cuda.runtime.getDeviceProperties(cupy().cuda.Device().id)["name"].decode()


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in _DLPACK_CUDA


def namespace(array: Array) -> ModuleType:
    """Return the module that the array belongs to: NumPy or CuPy."""
    return cupy() if is_on_gpu(array) else np


def device_namespace(device: str) -> ModuleType:
    """Return the module that computes on the device: NumPy or CuPy."""
    return cupy() if resolve_device(device) == "cuda" else np


def as_cupy(array: Any) -> Array:
    """Return any library's GPU array as a CuPy array, without a copy.

    Passing the array, not a DLPack capsule, makes CuPy's stream wait for the producer's stream.
    """
    if reason := why_no_cupy():
        raise InputError(f"an array is on a GPU, but {reason}")
    return cupy().from_dlpack(array.detach() if hasattr(array, "detach") else array)


def check_current_gpu(array: Array) -> None:
    """Require CuPy's current GPU, because CuPy copies from another without synchronising."""
    if array.device.id != (current := cupy().cuda.Device().id):
        raise InputError(f"an array is on GPU {array.device.id}, but CuPy is using GPU {current}")


def to_host(array: Any) -> Any:
    if not is_on_gpu(array):
        return array
    # A torch tensor can be copied to the host without CuPy.
    return array.numpy(force=True) if hasattr(array, "numpy") else as_cupy(array).get()


def move_to(xp: ModuleType, array: Array) -> Array:
    """Return the array as an array of `xp`, which is NumPy or CuPy."""
    return to_host(array) if xp is np else xp.asarray(array)
