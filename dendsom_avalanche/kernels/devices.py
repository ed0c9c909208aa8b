"""Which device does the work, and arrays that live on one."""

import warnings
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from dendsom_avalanche.errors import InputError, one_line, unknown

DEVICES = ("auto", "cpu", "cuda")
NO_CUPY = "CuPy is not installed (pip install cupy-cuda13x, or cupy-cuda12x for CUDA 12)"

_DLPACK_CUDA = (2, 13)  # Device memory and managed memory.


def cupy() -> Any:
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
    """Why the kernels cannot be used on CuPy's current card."""
    return why_no_cupy() or _fault_of_card(cupy().cuda.Device().id)


@cache
def _fault_of_card(card: int) -> str | None:
    from dendsom_avalanche.kernels.cuda import self_test

    try:
        cupy().arange(2).get()  # It compiles a kernel, which shows a missing NVRTC or an old card.
        difference = self_test.first_difference()
    except Exception as error:
        return f"CuPy does not work ({one_line(error)})"
    return difference and f"GPU {card} differs from the CPU in {difference}; please report that"


def resolve_device(device: str) -> str:
    """The kind of device that will do the work: "cpu" or "cuda"."""
    obstacle = None if device == "cpu" else why_no_gpu()
    if obstacle and device == "auto" and not why_no_cupy():  # There is a card, so this is news.
        warnings.warn(f"Using the CPU: {obstacle}.", RuntimeWarning, stacklevel=1)
    return choose_device(device, obstacle)


def choose_device(device: str, obstacle: str | None) -> str:
    """As `resolve_device`, given what stands in the way of a GPU."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if device == "cuda" and obstacle:
        raise InputError(f"cannot use the device 'cuda': {obstacle}; or choose 'cpu' or 'auto'")
    return "cpu" if device == "cpu" or obstacle else "cuda"


def gpu_name() -> str | None:
    if why_no_cupy():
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
    if reason := why_no_cupy():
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


def move_to(xp: Any, array: Any) -> Any:
    """The array as NumPy's or CuPy's, whichever `xp` is."""
    return to_host(array) if xp is np else xp.asarray(array)
