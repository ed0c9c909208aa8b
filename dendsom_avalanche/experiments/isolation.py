"""Keeps a run from depending on the process that it runs in, and from changing it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

import torch
from threadpoolctl import threadpool_limits

from dendsom_avalanche.experiments.randomness import own_generators


@contextmanager
def preserved_randomness(device: str, seed: int | None = None) -> Iterator[None]:
    """Undo any draws on the global generators. Even Avalanche's evaluation makes some."""
    gpus = [torch.cuda.current_device()] if device == "cuda" else []
    with own_generators(seed), torch.random.fork_rng(devices=gpus):
        yield


@contextmanager
def _exact_gpu() -> Iterator[None]:
    """cuDNN would choose algorithms that vary between runs, and round to TF32's ten bits."""
    precision = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("highest")
    try:
        with torch.backends.cudnn.flags(
            True, benchmark=False, deterministic=True, allow_tf32=False
        ):
            yield
    finally:
        torch.set_float32_matmul_precision(precision)


def start_gpu() -> None:
    """Open the card and load cuBLAS, cuDNN and autograd, which take seconds at their first use."""
    with preserved_randomness("cuda"), _exact_gpu():
        layers = torch.nn.Conv2d(1, 1, 3), torch.nn.Flatten(), torch.nn.Linear(4, 2)
        model = torch.nn.Sequential(*layers).cuda()
        model(torch.ones(2, 1, 4, 4, device="cuda")).sum().backward()
        torch.optim.Adam(model.parameters(), fused=True).step()
    torch.cuda.synchronize()


@contextmanager
def repeatable(seed: int, device: str) -> Iterator[None]:
    """Seed the global generators, and use one thread, since sums round by their number.

    Avalanche's default logger would scroll the table away, so printing is dropped.
    """
    threads = torch.get_num_threads()
    try:
        with (
            preserved_randomness(device, seed),
            threadpool_limits(1),
            _exact_gpu() if device == "cuda" else nullcontext(),
            redirect_stdout(io.StringIO()),
        ):
            torch.set_num_threads(1)
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
