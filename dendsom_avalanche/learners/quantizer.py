"""What all six unsupervised learners share, and what a read-out may ask of them."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.estimator import Estimator

type Winners = Iterator[tuple[Any, np.ndarray]]
"""Chunk by chunk: an index of some rows of X, and their winners as (samples, fields)."""


class Quantizer(Estimator):
    """Learns prototypes one sample at a time, and answers with the one that wins."""

    shuffle: bool
    epochs: int | None
    init: Any
    random_state: Any
    device: str
    n_jobs: int | None

    n_fields_: int
    n_units_: int
    _held: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh and learn a whole dataset: by default shuffled, and until it settles."""
        for _ in self.learn_chunks(X, fitting=True):
            pass
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn X once, in the order given. Any division of a stream gives the same model."""
        for _ in self.learn_chunks(X):
            pass
        return self

    def learn_chunks(self, X: Any, *, fitting: bool = False) -> Winners:
        """Check X now; then learn it, as `fit` or `partial_fit` does, as the result is iterated.

        Rows count from the first of the samples `held` before the call. If the warm-up starts
        over, those come again.
        """
        raise NotImplementedError

    def search_chunks(self, X: Any) -> Winners:
        """Check X now; then find its winners as the result is iterated."""
        raise NotImplementedError

    @property
    def held(self) -> int:
        """The samples that are kept because a warm-up is not yet complete."""
        return 0 if self._held is None else self._held.shape[0]

    def _fitting_order(self, samples: int, least_steps: int) -> np.ndarray:
        """The rows of all epochs. By default there are just enough for `least_steps`."""
        enough = max(1, -(-least_steps // samples))
        epochs = enough if self.epochs is None else parameters.whole("epochs", self.epochs)
        order = np.tile(np.arange(samples), (epochs, 1))
        if parameters.flag("shuffle", self.shuffle):
            order = np.random.default_rng(parameters.seed(self.random_state)).permuted(
                order, axis=1
            )
        return order.ravel()
