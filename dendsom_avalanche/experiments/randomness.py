"""Python's and NumPy's global generators, which methods may draw on without saying so."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def own_generators(seed: int | None = None) -> Iterator[None]:
    """Undo all draws afterwards. With a seed, also start from it."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    if seed is not None:
        random.seed(seed)
        np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
