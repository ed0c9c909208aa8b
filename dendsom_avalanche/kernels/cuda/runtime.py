"""Compiles the .cu files and launches their kernels, within the limits of the current GPU."""

import hashlib
import struct
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from dendsom_avalanche.kernels.cpu import codebook, gas, neighbourhood
from dendsom_avalanche.kernels.devices import check_current_gpu, cupy

SOURCES = files(__package__)
REDUCTION_BYTES = 2 * 32 * 8
"""The shared memory in which a block's warps exchange their candidates."""

_LIMITS = {
    "MIN_DECAY": codebook.MIN_DECAY,
    "LONGEST_VECTOR": codebook.LONGEST_VECTOR,
    "TINY": codebook.TINY,
    "NEGLIGIBLE": neighbourhood.NEGLIGIBLE,
    "MIN_RADIUS": neighbourhood.MIN_RADIUS,
    "MIN_ERROR": gas.MIN_ERROR,
}


def compiler_options() -> tuple[str, ...]:
    # CuPy's cache does not look into included files, but it does look at the options.
    header = hashlib.sha256((SOURCES / "codebook.cuh").read_bytes()).hexdigest()[:12]
    defines = [f"-D{name}={value!r}" for name, value in _LIMITS.items()]
    return "--std=c++17", "--fmad=false", f"-I{SOURCES}", f"-DHEADER_{header}", *defines


def device_limit(name: str) -> int:
    return _device_limits(cupy().cuda.Device().id)[name]


@cache
def _device_limits(device: int) -> dict[str, int]:
    return cupy().cuda.Device(device).attributes


def shared_memory_limit() -> int:
    return max(map(device_limit, ["MaxSharedMemoryPerBlock", "MaxSharedMemoryPerBlockOptin"]))


@cache
def _kernel(file: str, name: str, device: int) -> Any:
    kernel = cupy().RawKernel((SOURCES / file).read_text(), name, options=compiler_options())
    kernel.max_dynamic_shared_size_bytes = shared_memory_limit()
    return kernel


def max_threads(file: str, name: str) -> int:
    """The largest block of whole warps that has enough registers for a kernel."""
    return _kernel(file, name, cupy().cuda.Device().id).max_threads_per_block // 32 * 32


def launch(
    file: str,
    name: str,
    jobs: Sequence[Sequence[Any]],
    grid: tuple[int, ...],
    threads: int,
    shared_bytes: int = 0,
) -> None:
    """Queue a kernel on CuPy's current stream. A job lists the members of the kernel's struct."""
    device = cupy().cuda.Device().id
    table = b"".join(_member(value) for job in jobs for value in job)
    arguments = (cupy().asarray(np.frombuffer(table, np.uint8)),)
    _kernel(file, name, device)(grid, (threads,), arguments, shared_mem=shared_bytes)


def _member(value: Any) -> bytes:
    if isinstance(value, float):
        return struct.pack("d", value)
    if value is None or isinstance(value, int):
        return struct.pack("q", value or 0)
    if value.size:
        check_current_gpu(value)
    return struct.pack("Q", value.data.ptr)


def upload[State: tuple[Any, ...]](state: State) -> State:
    """A named tuple of arrays, on the GPU."""
    return type(state)(*map(cupy().asarray, state))


def download[State: tuple[Any, ...]](state: State) -> State:
    """The reverse. It waits for all that was queued."""
    return type(state)(*(array.get() for array in state))
