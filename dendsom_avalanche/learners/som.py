"""The three self-organising learners of Pinitas's thesis."""

import math
from typing import Any

import numpy as np
from sklearn.utils import Tags

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.image_shapes import check_patch, image_of
from dendsom_avalanche.learners.map_learner import MapLearner


class SOM(MapLearner):
    """Kohonen's self-organising map over whole samples: any array, or a sparse matrix.

    Each sample pulls the unit that matches it best, and that unit's neighbours on the grid.
    uint8 input is read as pixels over 255; other input is taken as it is. A Euclidean map keeps
    its first 256 samples until they have all come, to centre the features if they lie far from 0.

    Parameters
    ----------
    map_shape : rows and columns of the grid, or one number for both.
    metric : "cosine" or "euclidean", for training and prediction alike.
    learning_rate : the first rate (alpha0).
    radius : the first width of the neighbourhood (sigma0); by default half the longer side.
    time_constant : the samples over which rate and radius fall by a factor of e (lambda). By
        default 1,000, the thesis's, or in `fit` ten for each unit of a map; see `time_constant_`.
    critical_rate : the time that the rate takes to fall to this is the period of restarts.
    expansion : a restart divides the clock by this (r_exp); 1 means no restarts.
    shuffle : whether `fit` takes the samples in a random order. `partial_fit` never does.
    epochs : the passes of `fit`; by default enough for five default time constants, or one if
        `time_constant` is given.
    init : starting weights in the shape of `weights_`; by default uniform on [0, 1).
    random_state : seeds the default starting weights and the order in `fit`.
    device : "cpu", "cuda" or "auto". A trained model moves when this is changed.
    n_jobs : threads; by default all. The result does not depend on it.

    Examples
    --------
    >>> som = SOM(map_shape=(1, 2), init=[[1.0, 0.0], [0.0, 1.0]], learning_rate=0.5, radius=0)
    >>> som.partial_fit([[0.0, 3.0]]).weights_.tolist()
    [[1.0, 0.0], [0.0, 2.0]]
    """

    def __init__(
        self,
        *,
        map_shape: int | tuple[int, int] = (21, 21),
        metric: str = "cosine",
        learning_rate: float = 0.95,
        radius: float | None = None,
        time_constant: float | None = None,
        critical_rate: float = 0.005,
        expansion: float = 2,
        shuffle: bool = True,
        epochs: int | None = None,
        init: Any = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> np.ndarray:
        """The winning unit of each sample. Units count row by row."""
        return super().predict(X)[:, 0]

    def _fields(self, sample_shape: tuple[int, ...], fitted: Fields | None) -> Fields:
        return Fields.whole(math.prod(sample_shape))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _PatchLearner(MapLearner):
    patch_size: Any
    stride: Any
    image_shape: Any

    def __init__(
        self,
        *,
        patch_size: int | tuple[int, int] = 10,
        stride: int | tuple[int, int] = 3,
        image_shape: tuple[int, ...] | None = None,
        map_shape: int | tuple[int, int] = (8, 8),
        metric: str = "cosine",
        learning_rate: float = 0.95,
        radius: float | None = None,
        time_constant: float | None = None,
        critical_rate: float = 0.005,
        expansion: float = 2,
        shuffle: bool = True,
        epochs: int | None = None,
        init: Any = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _fields(self, sample_shape: tuple[int, ...], fitted: Fields | None) -> Fields:
        image = image_of(sample_shape, self.image_shape, fitted)
        patch = check_patch(self.patch_size, image, sample_shape, self.image_shape)
        return Fields(image, patch, parameters.pair("stride", self.stride))


class DendSOM(_PatchLearner):
    """One small map for each receptive field of an image, like dendrites on a retina.

    Images are (n, H, W), (n, C, H, W), or flat rows with `image_shape`.

    Parameters
    ----------
    patch_size : height and width of a field, or one number for both. It spans all channels.
    stride : the step between fields, down and across, or one number for both.
    image_shape : (H, W) or (C, H, W) of flat rows. Without it, a row is an image of height 1.

    The others are those of `SOM`, and apply to every map.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> model = DendSOM(patch_size=4, stride=2, map_shape=(3, 5)).fit(load_digits().images)
    >>> model.weights_.shape
    (9, 15, 16)
    """

    _shared_map = False


class RSOM(_PatchLearner):
    """One map shared by all receptive fields, which it learns one after another, row by row.

    Its clock ticks once per image. The parameters are those of `DendSOM`.
    """
