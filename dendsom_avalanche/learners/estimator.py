"""What every estimator of the package shares, and their limit of size."""

import math
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, validate_data

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.files import replacing
from dendsom_avalanche.kernels.devices import is_on_gpu
from dendsom_avalanche.learners import archive
from dendsom_avalanche.learners.pixel_scale import PixelScale
from dendsom_avalanche.learners.samples import is_plain
from dendsom_avalanche.preprocessing import Preprocessing

MOST_WEIGHTS = 1 << 28


class Estimator(BaseEstimator):
    _scale: PixelScale | None = None
    preprocessing_: Preprocessing | None = None

    def save(self, path: str | PathLike[str]) -> None:
        """Write the parameters and all that was learnt to a file that `load_model` opens."""
        with replacing(Path(path)) as file:
            archive.dump(self, file)

    def _saved(self) -> dict[str, Any]:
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

    def _state(self) -> dict[str, Any]:
        """What was learnt, as plain values. Users keep these, so a change needs a new format."""
        raise NotImplementedError

    def _restore(self, state: dict[str, Any]) -> None:
        raise NotImplementedError

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _check_scale(self, samples: Any, learning: bool, reset: bool = False) -> None:
        if self._scale and not reset:
            self._scale.check(samples)
        # Dark frames at the start say nothing of the scale.
        if learning and (reset or (self._scale and self._scale.peak <= 0)):
            self._scale = PixelScale.of(samples)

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
