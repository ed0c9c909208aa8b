"""Keeps a run from depending on the process that it runs in, and from changing it."""

import io
import random
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import numpy as np
import torch
from threadpoolctl import threadpool_limits


@contextmanager
def preserved_randomness(device: str) -> Iterator[None]:
    """Undo any draws on the global generators. Even Avalanche's evaluation makes some."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(
            devices=[torch.cuda.current_device()] if device == "cuda" else []
        ):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextmanager
def repeatable(seed: int, device: str) -> Iterator[None]:
    """Seed the global generators, and use one thread, since sums round by their number.

    Avalanche's default logger would scroll the table away, so printing is dropped.
    """
    threads = torch.get_num_threads()
    try:
        with preserved_randomness(device), threadpool_limits(1), redirect_stdout(io.StringIO()):
            torch.set_num_threads(1)
            random.seed(seed)
            np.random.seed(seed)
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
