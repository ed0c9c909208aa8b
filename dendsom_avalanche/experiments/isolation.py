"""Keeps a run from depending on the process that it runs in, and from changing it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch
from threadpoolctl import threadpool_limits

from dendsom_avalanche.experiments.randomness import fork_global_rngs


@contextmanager
def fork_rngs(device: str, seed: int | None = None) -> Iterator[None]:
    """Restore the global generators of Python, NumPy and torch on exit."""
    gpus = [torch.cuda.current_device()] if device == "cuda" else []
    with fork_global_rngs(seed), torch.random.fork_rng(devices=gpus):
        yield


@contextmanager
def _deterministic_gpu() -> Iterator[None]:
    """Use deterministic cuDNN algorithms, and full float32 precision instead of TF32."""
    precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with torch.backends.cudnn.flags(
            True, benchmark=False, deterministic=True, allow_tf32=False
        ):
            yield
    finally:
        torch.set_float32_matmul_precision(precision)


def warm_up_gpu() -> None:
    """Initialise CUDA, cuBLAS, cuDNN and autograd, which take seconds on first use."""
    with fork_rngs("cuda"), _deterministic_gpu():
        layers = torch.nn.Conv2d(1, 1, 3), torch.nn.Flatten(), torch.nn.Linear(4, 2)
        model = torch.nn.Sequential(*layers).cuda()
        model(torch.ones(2, 1, 4, 4, device="cuda")).sum().backward()
        torch.optim.Adam(model.parameters(), fused=True).step()
    torch.cuda.synchronize()


@contextmanager
def repeatable(seed: int, device: str) -> Iterator[None]:
    """Seed the global generators, and use one thread, since rounding depends on their number."""
    threads = torch.get_num_threads()
    try:
        with (
            fork_rngs(device, seed),
            threadpool_limits(1),
            _deterministic_gpu() if device == "cuda" else nullcontext(),
        ):
            torch.set_num_threads(1)
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
