"""What all six unsupervised learners share, and what a read-out may ask of them."""

import math
from collections.abc import Iterator
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import is_on_gpu
from dendsom_avalanche.learners.samples import is_plain

MOST_WEIGHTS = 1 << 28

Winners: TypeAlias = Iterator[tuple[slice, np.ndarray]]
"""Chunk by chunk: some rows of X, and their winners as (samples, fields)."""


class Quantizer(BaseEstimator):
    """Learns prototypes one sample at a time, and answers with the one that wins."""

    init: Any
    random_state: Any
    device: str
    n_jobs: int | None

    n_fields_: int
    n_units_: int

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh and learn X in one pass, in the order given."""
        for _ in self.learn_chunks(X, afresh=True):
            pass
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Carry on learning. However a stream is divided into calls, the model is the same."""
        for _ in self.learn_chunks(X):
            pass
        return self

    def learn_chunks(self, X: Any, *, afresh: bool = False) -> Winners:
        """Check X now; then learn it as the result is iterated.

        The rows count from the first of the samples `held` before the call, which come again.
        """
        raise NotImplementedError

    def search_chunks(self, X: Any) -> Winners:
        """Check X now; then find its winners as the result is iterated."""
        raise NotImplementedError

    @property
    def held(self) -> int:
        """The samples that are kept because a warm-up is not yet complete."""
        return 0

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _check_features(self, X: Any, samples: Any, reset: bool) -> None:
        width = math.prod(samples.shape[1:])
        expected = vars(self).get("n_features_in_") == width
        if expected and is_plain(X) and not hasattr(self, "feature_names_in_"):
            return
        # scikit-learn counts and names features in two-dimensional input on the host only.
        table = X if samples.ndim == 2 and not is_on_gpu(X) else np.empty((1, width))
        validate_data(self, table, reset=reset, skip_check_array=True)


def check_size(cause: str, weights: int) -> None:
    if weights > MOST_WEIGHTS:
        raise InputError(
            f"{cause} needs {weights:,} numbers on this input, beyond the limit of {MOST_WEIGHTS:,}"
        )
