"""Keeps a run from depending on the process that it runs in, and from changing it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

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
def repeatable(seed: int, device: str) -> Iterator[None]:
    """Seed the global generators, and use one thread, since sums round by their number.

    Avalanche's default logger would scroll the table away, so printing is dropped.
    """
    threads = torch.get_num_threads()
    try:
        with (
            preserved_randomness(device, seed),
            threadpool_limits(1),
            redirect_stdout(io.StringIO()),
        ):
            torch.set_num_threads(1)
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
