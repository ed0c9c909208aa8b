"""The base class of the six unsupervised learners, and the interface that `PMIClassifier` uses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.prototypes import PrototypeLearner
from dendsom_avalanche.learners.samples import chunks
from dendsom_avalanche.learners.type_aliases import Index, Matrix, MatrixLike, Seed, Winners


@dataclass(kw_only=True, eq=False, repr=False)
class Quantizer(PrototypeLearner):
    """Base class of online vector quantizers, which map a sample to its best matching unit."""

    shuffle: bool = True
    epochs: int | None = None
    init: ArrayLike | None = None
    random_state: Seed = None
    device: str = "cpu"
    n_jobs: int | None = None

    n_fields_: int = field(init=False)
    n_units_: int = field(init=False)
    _buffer: Matrix | None = field(init=False, default=None)
    # Subtracted from samples, for float32 precision.
    _origin: np.ndarray | None = field(init=False, default=None)
    # The initial weights, for reinitialising in the warm-up.
    _init: np.ndarray | None = field(init=False, default=None)

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Reset the model and train on a whole dataset, according to `epochs` and `shuffle`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.
        y : ignored

        Returns
        -------
        self
        """
        for _ in self.learn_chunks(X, from_fit=True):
            pass
        return self

    def partial_fit(self, X: MatrixLike, y: object = None) -> Self:
        """Train on each sample once, in order. The model does not depend on the batch sizes.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.
        y : ignored

        Returns
        -------
        self
        """
        for _ in self.learn_chunks(X):
            pass
        return self

    def learn_chunks(self, X: MatrixLike, *, from_fit: bool = False) -> Winners:
        """Validate X, and return an iterator that trains on it chunk by chunk.

        Row indices count from the first sample in the warm-up buffer (see `held`). If the model is
        reinitialised during the warm-up, the buffered samples are replayed and yielded again.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.
        from_fit : bool, default=False
            Whether to train as `fit` does, rather than as `partial_fit`.

        Returns
        -------
        iterator of (slice or ndarray, ndarray of shape (chunk_size, n_fields))
            Each chunk's row indices and winning units.
        """
        raise NotImplementedError

    def search_chunks(self, X: MatrixLike) -> Winners:
        """Validate X, and return an iterator that finds its winners chunk by chunk.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.

        Returns
        -------
        iterator of (slice or ndarray, ndarray of shape (chunk_size, n_fields))
            Each chunk's row indices and winning units.
        """
        raise NotImplementedError

    @property
    def held(self) -> int:
        """The number of samples in the warm-up buffer, which is emptied when the warm-up ends."""
        return 0 if self._buffer is None else self._buffer.shape[0]

    def _training_chunks(
        self, batches: list[Matrix], order: np.ndarray | None, start: int = 0
    ) -> Iterator[tuple[Index, Matrix]]:
        """Yield the chunks of consecutive batches, with row indices that count from `start`."""
        for batch in batches:
            for _, chunk in chunks(batch, self.n_fields_, self._origin, order):
                rows = slice(start, start + chunk.shape[0])
                yield rows if order is None else order[rows], chunk
                start = rows.stop

    def _epoch_order(self, n_samples: int, min_steps: int) -> np.ndarray:
        """Return the row indices of all epochs: by default, the fewest that reach `min_steps`."""
        epochs = max(1, -(-min_steps // n_samples)) if self.epochs is None else self.epochs
        order = np.tile(np.arange(n_samples), (parameters.integer("epochs", epochs), 1))
        if parameters.boolean("shuffle", self.shuffle):
            rng = np.random.default_rng(parameters.seed(self.random_state))
            order = rng.permuted(order, axis=1)
        return order.ravel()
