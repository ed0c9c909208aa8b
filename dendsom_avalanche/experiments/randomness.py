"""Python's and NumPy's global generators, which methods and libraries may use."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def fork_global_rngs(seed: int | None = None) -> Iterator[None]:
    """Restore both generators on exit, as `torch.random.fork_rng` does. Seed them if asked."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    if seed is not None:
        random.seed(seed)
        np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
