"""The part of CuPy that the back end uses, on a small imaginary card made of host memory."""

import ctypes
import subprocess
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import scipy.linalg

MOST_THREADS = 64
ATTRIBUTES = {
    "MaxSharedMemoryPerBlock": 4096,
    "MaxSharedMemoryPerBlockOptin": 16384,
    "MultiProcessorCount": 2,
}
_GUARD = 256

launches = []
"""The name, the grid and the shared bytes of each launch."""
uploads = []
"""The shape of each array that was copied to the card."""


def _forward(name):
    def method(self, *arguments, **options):
        assert not any(isinstance(argument, np.ndarray) for argument in arguments), "a host array"
        arguments = [getattr(argument, "host", argument) for argument in arguments]
        result = getattr(self.host, name)(*arguments, **options)
        return ndarray(result, self.device.id) if isinstance(result, np.ndarray) else result

    return method


class ndarray:
    """As strict as the real one: it mixes with no host array, and becomes one only by `get`."""

    def __init__(self, host, gpu=0):
        self.host, self.device = host, SimpleNamespace(id=gpu)
        self.shape, self.dtype, self.ndim, self.size = host.shape, host.dtype, host.ndim, host.size

    __getitem__, __sub__, __itruediv__ = map(_forward, ["__getitem__", "__sub__", "__itruediv__"])
    astype, reshape, min, max = map(_forward, ["astype", "reshape", "min", "max"])
    __add__, __iadd__, __neg__ = map(_forward, ["__add__", "__iadd__", "__neg__"])
    __mul__, __pow__, __matmul__ = map(_forward, ["__mul__", "__pow__", "__matmul__"])
    take, mean, clip, swapaxes = map(_forward, ["take", "mean", "clip", "swapaxes"])
    trace, sum, __abs__, __truediv__ = map(_forward, ["trace", "sum", "__abs__", "__truediv__"])
    argmin = _forward("argmin")
    __setitem__, T = _forward("__setitem__"), property(_forward("transpose"))

    @property
    def data(self):
        assert self.host.flags.c_contiguous, "a kernel would misread this"
        return SimpleNamespace(ptr=self.host.ctypes.data)

    def get(self):
        if isinstance(base := self.host.base, np.ndarray) and base.dtype == np.uint8:
            assert self.dtype == np.uint8 or (base[-_GUARD:] == 0xFF).all(), "an overrun"
        return self.host.copy()

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __dlpack_device__(self):
        return 2, self.device.id

    def __reduce__(self):
        raise TypeError("this would not load without a GPU")


def empty(shape, dtype):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return ndarray(np.full(size + _GUARD, 0xFF, np.uint8)[:size].view(dtype).reshape(shape))


def zeros(shape, dtype):
    array = empty(shape, dtype)
    array.host[...] = 0
    return array


def asarray(array, dtype=None):
    if isinstance(array, ndarray):
        return array if array.device.id == 0 else ndarray(array.host.copy())
    uploads.append(array.shape)
    copy = empty(array.shape, dtype or array.dtype)
    copy.host[...] = array
    return copy


def ascontiguousarray(array, dtype):
    return ndarray(np.ascontiguousarray(array.host, dtype), array.device.id)


def concatenate(arrays, axis=0):
    return ndarray(np.concatenate([array.host for array in arrays], axis))


def exp(array):
    return ndarray(np.exp(array.host))


def cos(array):
    return ndarray(np.cos(array.host))


def copysign(array, signs):
    return ndarray(np.copysign(array.host, signs.host))


def tril(array, k):
    return ndarray(np.tril(array.host, k))


def sqrt(array):
    return ndarray(np.sqrt(array.host))


def solve_triangular(matrix, columns, **options):
    """That of `cupyx.scipy.linalg`."""
    return ndarray(scipy.linalg.solve_triangular(matrix.host, columns.host, **options))


linalg = SimpleNamespace(cholesky=lambda matrix: ndarray(np.linalg.cholesky(matrix.host)))


def arange(count):
    return ndarray(np.arange(count))


def from_dlpack(array):
    return ndarray(array.host, array.__dlpack_device__()[1])


class Device(nullcontext):
    id, attributes = 0, ATTRIBUTES


cuda = SimpleNamespace(
    is_available=lambda: True,
    get_current_stream=lambda: SimpleNamespace(synchronize=lambda: None),
    Device=Device,
    runtime=SimpleNamespace(
        getDeviceCount=lambda: 1, getDeviceProperties=lambda _: {"name": b"emulated"}
    ),
)


@cache
def _build(code, options):
    flags = [option.replace("--std", "-std") for option in options if option != "--fmad=false"]
    flags += [
        "-O2",
        "-shared",
        "-fPIC",
        "-Wl,-Bsymbolic",
        "-ffp-contract=off",
        "-fno-strict-aliasing",
    ]
    flags += ["-U_FORTIFY_SOURCE", "-include", Path(__file__).with_name("cuda_on_host.h")]
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        command = ["g++", *flags, "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=code, text=True, check=True)
        return ctypes.CDLL(library)


class RawKernel:
    max_threads_per_block = MOST_THREADS
    max_dynamic_shared_size_bytes = ATTRIBUTES["MaxSharedMemoryPerBlock"]

    def __init__(self, code, name, options):
        self.name, self._library = name, _build(code, options)

    def __call__(self, grid, block, args, *, shared_mem):
        [jobs], [threads] = args, block
        assert min(grid) > 0
        assert threads in range(32, MOST_THREADS + 1, 32)
        assert shared_mem <= self.max_dynamic_shared_size_bytes
        assert self.max_dynamic_shared_size_bytes <= ATTRIBUTES["MaxSharedMemoryPerBlockOptin"]
        launches.append((self.name, grid, shared_mem))
        kernel, pointer = getattr(self._library, self.name), ctypes.c_void_p(jobs.data.ptr)
        sizes = *(*grid, 1)[:2], threads, shared_mem
        status = self._library.launch(kernel, pointer, *sizes)
        assert status == 0, ["", "deadlock", "overrun of shared memory"][status]
