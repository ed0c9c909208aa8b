"""Finds the GPUs that work. The main process never opens one: it may be in exclusive mode."""

import os
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from dendsom_avalanche.kernels import devices
from dendsom_avalanche.runner.loky_internals import start_resource_tracker


class Gpus(NamedTuple):
    ids: list[str]
    """The GPUs that work, as values of CUDA_VISIBLE_DEVICES."""
    error: str | None = None
    """Why there are none."""


def has_cupy() -> bool:
    return find_spec("cupy") is not None


@cache
def usable_gpus(needs_torch: bool) -> Gpus:
    """Call `probe_gpus` in a child process."""
    if not has_cupy():
        return Gpus([], devices.NO_CUPY)
    start_resource_tracker()
    with ProcessPoolExecutor(max_workers=1) as process:
        try:
            return process.submit(probe_gpus, needs_torch).result()
        except BrokenProcessPool:
            return Gpus([], "trying the GPU crashed the process")


def probe_gpus(needs_torch: bool) -> Gpus:
    """Run the kernels' self-test on each visible GPU."""
    if error := devices.why_no_cupy():
        return Gpus([], error)
    if needs_torch:
        import torch

        if not torch.cuda.is_available():
            return Gpus([], "this build of torch cannot use the GPU (install a CUDA build)")
    cuda, visible = devices.cupy().cuda, os.environ.get("CUDA_VISIBLE_DEVICES")
    errors = {}
    for index in range(cuda.runtime.getDeviceCount()):
        with cuda.Device(index):
            errors[visible.split(",")[index] if visible else str(index)] = devices.why_no_gpu()
    ids = [name for name, error in errors.items() if not error]
    return Gpus(ids, None if ids else next(iter(errors.values())))
