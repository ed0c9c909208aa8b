"""Finds the GPUs that work. Only workers may open one: a card can be limited to one process."""

import os
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from dendsom_avalanche.kernels import devices
from dendsom_avalanche.runner.cleaner import start_cleaner


class Gpus(NamedTuple):
    cards: list[str]
    """Those that work, as CUDA_VISIBLE_DEVICES names them."""
    obstacle: str | None = None
    """Why there are none."""


@cache
def usable_gpus(needs_torch: bool) -> Gpus:
    if not find_spec("cupy"):
        return Gpus([], devices.NO_CUPY)
    start_cleaner()
    with ProcessPoolExecutor(max_workers=1) as process:
        try:
            return process.submit(try_gpus, needs_torch).result()
        except BrokenProcessPool:
            return Gpus([], "trying the GPU crashed the process")


def try_gpus(needs_torch: bool) -> Gpus:
    """In this process."""
    if obstacle := devices.why_no_cupy():
        return Gpus([], obstacle)
    if needs_torch:
        import torch

        if not torch.cuda.is_available():
            return Gpus([], "this build of torch cannot use the GPU (install a CUDA build)")
    cuda, visible = devices.cupy().cuda, os.environ.get("CUDA_VISIBLE_DEVICES")
    obstacles = {}
    for card in range(cuda.runtime.getDeviceCount()):
        with cuda.Device(card):
            obstacles[visible.split(",")[card] if visible else str(card)] = devices.why_no_gpu()
    cards = [name for name, obstacle in obstacles.items() if not obstacle]
    return Gpus(cards, None if cards else next(iter(obstacles.values())))
