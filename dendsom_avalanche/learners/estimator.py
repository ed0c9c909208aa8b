"""The base class of all estimators, and the limit on their size."""

import math
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, validate_data

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.files import atomic_write
from dendsom_avalanche.kernels.devices import is_on_gpu
from dendsom_avalanche.learners import archive
from dendsom_avalanche.learners.pixel_scale import PixelScale
from dendsom_avalanche.learners.samples import is_plain_array
from dendsom_avalanche.learners.type_aliases import Matrix, MatrixLike, State
from dendsom_avalanche.preprocessing import Preprocessing

MAX_WEIGHTS = 1 << 28


class Estimator(BaseEstimator):
    """Base class that adds saving and input checks to scikit-learn's."""

    _scale: PixelScale | None = None
    preprocessing_: Preprocessing | None = None

    def save(self, path: str | PathLike[str]) -> None:
        """Write the parameters and the fitted state to a file that `load_model` opens.

        Parameters
        ----------
        path : str or path-like
            The file. An existing one is replaced atomically.
        """
        with atomic_write(Path(path)) as file:
            archive.dump(self, file)

    def _serialize(self) -> State:
        if not archive.is_savable(self):
            raise InputError(f"{type(self).__name__} is a subclass, which could not be loaded")
        try:
            check_is_fitted(self)
        except NotFittedError:
            state = None
        else:
            state = self._state()
        return {
            "name": type(self).__name__,
            "parameters": self.get_params(deep=False),
            "feature_names": vars(self).get("feature_names_in_"),
            "scale": self._scale,
            "preprocessing": self.preprocessing_,
            "state": state,
        }

    def _state(self) -> State:
        """Return the fitted state. Changing its keys needs a new `archive.FORMAT`."""
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        raise NotImplementedError

    def _check_scale(self, samples: Matrix, training: bool, reset: bool = False) -> None:
        if self._scale and not reset:
            self._scale.check(samples)
        # If the samples so far were all zero, take the scale from this batch.
        if training and (reset or (self._scale and self._scale.maximum <= 0)):
            self._scale = PixelScale.from_samples(samples)

    def _check_input_features(self, names: ArrayLike | None) -> None:
        """For `get_feature_names_out`. This mixin is the public way to scikit-learn's check."""
        OneToOneFeatureMixin.get_feature_names_out(self, names)

    def _check_features(self, X: MatrixLike, samples: Matrix, reset: bool) -> None:
        width = math.prod(samples.shape[1:])
        same_width = vars(self).get("n_features_in_") == width
        if same_width and is_plain_array(X) and not hasattr(self, "feature_names_in_"):
            return
        # scikit-learn counts and names features in two-dimensional input on the host only.
        table = X if samples.ndim == 2 and not is_on_gpu(X) else np.empty((1, width))
        validate_data(self, table, reset=reset, skip_check_array=True)


def check_size(subject: str, weights: int) -> None:
    if weights > MAX_WEIGHTS:
        raise InputError(
            f"{subject} needs {weights:,} values on this input, beyond the limit of {MAX_WEIGHTS:,}"
        )
