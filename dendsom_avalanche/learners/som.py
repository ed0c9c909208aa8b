"""The three self-organising learners of Pinitas's thesis."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.utils import Tags

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.image_shapes import check_patch, infer_image_shape
from dendsom_avalanche.learners.map_learner import MapLearner
from dendsom_avalanche.learners.type_aliases import MatrixLike, Size2D


class SOM(MapLearner):
    """Kohonen's self-organising map, on whole samples: any array, or a sparse matrix.

    Each sample moves its best matching unit (the winner) and that unit's grid neighbours towards
    it. uint8 input is divided by 255, and other types are used as they are. A Euclidean map
    buffers its first 256 samples, to centre the features if they are far from 0.

    Parameters
    ----------
    map_shape : int or (int, int), default=(21, 21)
        The rows and columns of the map.
    metric : {"cosine", "euclidean"}, default="cosine"
        Selects the winner, in both training and prediction.
    learning_rate : float, default=0.95
        The initial learning rate (alpha0 in [1]_).
    radius : float, default=None
        The initial neighbourhood radius (sigma0). None means half the map's longer side.
    time_constant : float, default=None
        The number of samples over which the learning rate and radius fall by a factor of e
        (lambda). None means 1,000, as in the thesis, but in `fit` ten times the units of a map.
    critical_rate : float, default=0.005
        The schedule restarts with the period that the learning rate takes to fall to this.
    expansion : float, default=2
        A restart divides the schedule's time by this (r_exp). 1 turns restarts off.
    shuffle : bool, default=True
        Whether `fit` shuffles the samples. `partial_fit` never does.
    epochs : int, default=None
        The passes that `fit` makes. None means enough for five default time constants, or one
        if `time_constant` is given.
    init : array-like of the shape of `weights_`, default=None
        The initial weights. None draws them uniformly from [0, 1).
    random_state : int, RandomState or None, default=None
        Seeds the default initial weights and the shuffling.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where to compute. A fitted model moves when this is changed.
    n_jobs : int, default=None
        The number of threads. None means all cores. The result does not depend on it.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        A copy of the weights. Units are numbered row by row.
    time_constant_ : float
        The time constant in use.
    n_units_ : int
        The number of units in a map.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] K. Pinitas, "Dendritic Application to Machine Learning", thesis.
    .. [2] Pinitas, Chavlis and Poirazi, arXiv:2110.13611.

    Examples
    --------
    >>> som = SOM(map_shape=(1, 2), init=[[1.0, 0.0], [0.0, 1.0]], learning_rate=0.5, radius=0)
    >>> som.partial_fit([[0.0, 3.0]]).weights_.tolist()
    [[1.0, 0.0], [0.0, 2.0]]
    """

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the winning unit of each sample.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            Units are numbered row by row.
        """
        return super().predict(X)[:, 0]

    def _fields(self, sample_shape: tuple[int, ...], fitted: Fields | None) -> Fields:
        return Fields.whole(math.prod(sample_shape))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class _PatchLearner(MapLearner):
    patch_size: Size2D = 10
    stride: Size2D = 3
    image_shape: tuple[int, ...] | None = None
    map_shape: Size2D = (8, 8)

    def _fields(self, sample_shape: tuple[int, ...], fitted: Fields | None) -> Fields:
        image = infer_image_shape(sample_shape, self.image_shape, fitted)
        patch = check_patch(self.patch_size, image, sample_shape, self.image_shape)
        return Fields(image, patch, parameters.pair("stride", self.stride))


class DendSOM(_PatchLearner):
    """Dendritic SOM: one small self-organising map for each receptive field of an image.

    Images are (n, H, W), (n, C, H, W), or flat rows with `image_shape`.

    Parameters
    ----------
    patch_size : int or (int, int), default=10
        The height and width of a receptive field. It spans all channels.
    stride : int or (int, int), default=3
        The vertical and horizontal step between fields.
    image_shape : tuple of int, default=None
        (H, W) or (C, H, W) of flat rows. Without it, a row is an image of height 1.
    map_shape : int or (int, int), default=(8, 8)
        The rows and columns of a map.
    metric : {"cosine", "euclidean"}, default="cosine"
        Selects the winner, in both training and prediction.
    learning_rate : float, default=0.95
        The initial learning rate (alpha0 in [1]_).
    radius : float, default=None
        The initial neighbourhood radius (sigma0). None means half the map's longer side.
    time_constant : float, default=None
        The number of samples over which the learning rate and radius fall by a factor of e
        (lambda). None means 1,000, as in the thesis, but in `fit` ten times the units of a map.
    critical_rate : float, default=0.005
        The schedule restarts with the period that the learning rate takes to fall to this.
    expansion : float, default=2
        A restart divides the schedule's time by this (r_exp). 1 turns restarts off.
    shuffle : bool, default=True
        Whether `fit` shuffles the samples. `partial_fit` never does.
    epochs : int, default=None
        The passes that `fit` makes. None means enough for five default time constants, or one
        if `time_constant` is given.
    init : array-like of the shape of `weights_`, default=None
        The initial weights. None draws them uniformly from [0, 1).
    random_state : int, RandomState or None, default=None
        Seeds the default initial weights and the shuffling.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where to compute. A fitted model moves when this is changed.
    n_jobs : int, default=None
        The number of threads. None means all cores. The result does not depend on it.

    Attributes
    ----------
    weights_ : ndarray of shape (n_fields, n_units, patch_values)
        A copy of the weights. Units are numbered row by row.
    time_constant_ : float
        The time constant in use.
    n_units_ : int
        The number of units in a map.
    n_fields_ : int
        The number of receptive fields.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] K. Pinitas, "Dendritic Application to Machine Learning", thesis.
    .. [2] Pinitas, Chavlis and Poirazi, arXiv:2110.13611.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> model = DendSOM(patch_size=4, stride=2, map_shape=(3, 5)).fit(load_digits().images)
    >>> model.weights_.shape
    (9, 15, 16)
    """

    _shared_map = False


class RSOM(_PatchLearner):
    """One self-organising map that all receptive fields of an image share [1]_.

    It trains on the fields one after another, row by row. The schedule advances once per image.
    The parameters and their defaults are those of `DendSOM`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, patch_values)
        A copy of the weights. Units are numbered row by row.
    time_constant_ : float
        The time constant in use.
    n_units_ : int
        The number of units in a map.
    n_fields_ : int
        The number of receptive fields.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] K. Pinitas, "Dendritic Application to Machine Learning", thesis.
    """
