"""PooledSOM: a one-pass image classifier without gradients, pretraining or a replay buffer."""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels import Fields, resolve_device
from dendsom_avalanche.kernels.devices import Array, to_host
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.discriminant import Ridge
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.image_shapes import check_patch, infer_image_shape
from dendsom_avalanche.learners.lda import DiscriminantClassifier
from dendsom_avalanche.learners.patch_features import Design, PatchFeatures
from dendsom_avalanche.learners.pooled_model import PooledModel
from dendsom_avalanche.learners.samples import check_samples, take
from dendsom_avalanche.learners.type_aliases import MatrixLike, Seed, Size2D, State

MAX_FEATURES = 32_768
MAX_PATCH_INPUTS = 4096
_DTYPES = "float32", "float64"


@dataclass(kw_only=True, eq=False, repr=False)
class PooledSOMClassifier(TransformerMixin, DiscriminantClassifier):
    """Streaming LDA on the pooled responses of a self-organising map of whitened patches.

    The map is trained on the first `warm_up` images, which are then discarded. Later training
    only adds to running sums, so the order of the stream has no effect and nothing is forgotten.
    Images are (n, H, W), (n, C, H, W), or flat rows with `image_shape`. The BLAS library's
    settings determine the number of threads. The features follow [1]_ and [2]_, and the classifier
    [3]_.

    Parameters
    ----------
    map_shape : int or (int, int), default=(16, 16)
        The rows and columns of the map. There are f = 2 x units x grid^2 features, and the state
        takes about 4.25 f^2 bytes: 90 MB by default.
    patch_size : int or (int, int), default=None
        The height and width of a patch. None means 6, or half the side of a smaller image.
    grid : int, default=3
        The number of pooling windows along each axis.
    threshold : float, default=0.5
        The soft threshold on a unit's response, in standard deviations.
    mirror : bool, default=False
        Whether to average the features with those of the horizontal flip. It suits photographs.
    hidden : int, default=0
        If not 0, the pooled features are replaced by this many random Fourier features, and f is
        this number. It suits small grey images.
    ridge : float, default=0.03
        Regularises the covariance. It can be changed after training.
    warm_up : int, default=500
        The number of images that the map is trained on. Prediction works before all have arrived.
    dtype : {"float64", "float32"}, default="float64"
        Of the sums of products. float32 halves the state. Its rounding errors grow with the stream.
    image_shape : tuple of int, default=None
        (H, W) or (C, H, W) of flat rows. Without it, a row is an image of height 1.
    shuffle : bool, default=True
        Whether `fit` shuffles the images, so that the warm-up sees all classes.
    random_state : int, RandomState or None, default=None
        Seeds the map, the random features and the shuffling.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where to compute. The map is always trained on the CPU.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels seen so far, sorted.
    tasks_ : list of int or None
        The tasks seen in training. None stands for samples without a task.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] Coates, Lee and Ng, 2011.
    .. [2] Rahimi and Recht, 2007.
    .. [3] Hayes and Kanan, 2020.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> model = PooledSOMClassifier(map_shape=6, random_state=0)
    >>> model.fit(digits.images[:1500], digits.target[:1500]).predict(digits.images[-3:]).tolist()
    [8, 9, 8]
    """

    _features: ClassVar[type[PatchFeatures]] = PatchFeatures
    _model: PooledModel = field(init=False)

    map_shape: Size2D = (16, 16)
    patch_size: Size2D | None = None
    grid: int = 3
    threshold: float = 0.5
    mirror: bool = False
    hidden: int = 0
    ridge: float = 0.03
    warm_up: int = 500
    dtype: str = "float64"
    image_shape: tuple[int, ...] | None = None
    shuffle: bool = True
    random_state: Seed = None
    device: str = "cpu"

    @property
    def held(self) -> int:
        """The number of images in the warm-up buffer, which is emptied when the warm-up ends."""
        check_is_fitted(self)
        return len(self._model.images)

    def transform(self, X: MatrixLike) -> np.ndarray:
        """Return the features that the classifier learns on.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The images.

        Returns
        -------
        ndarray of float32, of shape (n_samples, f)
            During the warm-up they are provisional, and change with each further image.
        """
        check_is_fitted(self)
        samples = self._validate(self._preprocess(X), reset=False)
        self._check_scale(samples, training=False)
        chunks = self._chunks(samples)
        return np.concatenate([to_host(self._model.features(images)) for _, images in chunks])

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return names such as "row0_column2_negative_unit7", or with `hidden`, "fourier7".

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the features seen in training.

        Returns
        -------
        ndarray of str objects
        """
        self._check_input_features(input_features)
        if (design := self._model.design).hidden:
            return np.array([f"fourier{index}" for index in range(design.hidden)], object)
        parts = product(*map(range, design.cells), ("positive", "negative"), range(design.units))
        return np.array(["row{}_column{}_{}_unit{}".format(*each) for each in parts], object)

    def check_settings(self, sample_shape: tuple[int, ...], fitted: Fields | None = None) -> Design:
        """Check the parameters against a sample shape, without allocating the model.

        Parameters
        ----------
        sample_shape : tuple of int
            The shape of one sample.
        fitted : Fields, default=None
            The receptive fields of a fitted model, whose image shape the samples must have.

        Returns
        -------
        Design
            The shapes that the model would have.

        Raises
        ------
        InputError
            If a parameter is invalid, or does not suit such samples.
        """
        if 0 in sample_shape:
            raise InputError(f"samples of shape {sample_shape} are empty")
        image = infer_image_shape(sample_shape, self.image_shape, fitted)
        height, width = (min(6, max(side // 2, 2), side) for side in image[1:])
        size = (height, width) if self.patch_size is None else self.patch_size
        design = Design(
            fields=Fields(image, check_patch(size, image, sample_shape, self.image_shape), (1, 1)),
            map_shape=parameters.pair("map_shape", self.map_shape),
            grid=parameters.integer("grid", self.grid),
            threshold=parameters.number("threshold", self.threshold, low=0),
            mirror=parameters.boolean("mirror", self.mirror),
            hidden=parameters.integer("hidden", self.hidden, low=0, high=MAX_FEATURES),
            dtype=self.dtype,
        )
        if self.dtype not in _DTYPES:
            raise unknown("dtype", self.dtype, _DTYPES)
        if design.pooled > MAX_FEATURES:
            raise InputError(
                f"map_shape {design.map_shape} and grid {design.grid} make {design.pooled:,} "
                f"features, beyond the limit of {MAX_FEATURES:,}"
            )
        if design.fields.inputs > MAX_PATCH_INPUTS:
            raise InputError(
                f"a patch has {design.fields.inputs:,} values, beyond the limit of "
                f"{MAX_PATCH_INPUTS:,}; colour images must be (n, channels, height, width)"
            )
        check_size("one image", design.fields.count * max(design.units, design.fields.inputs))
        check_size(f"hidden={design.hidden}", design.pooled * design.hidden)
        parameters.number("ridge", self.ridge, low=0)
        parameters.integer("warm_up", self.warm_up)
        parameters.boolean("shuffle", self.shuffle)
        resolve_device(self.device)
        return design

    def _learn(
        self, X: MatrixLike, y: np.ndarray, tasks: np.ndarray, classes: np.ndarray, from_fit: bool
    ) -> None:
        reset, order = from_fit or not hasattr(self, "classes_"), None
        samples = self._validate(X, reset)
        if reset:
            design = self.check_settings(samples.shape[1:])
            self._check_features(X, samples, reset=True)
            seed = check_random_state(self.random_state).randint(1 << 31)
            self._model, self._groups = PooledModel(self._features, design, self.warm_up, seed), {}
            if from_fit and self.shuffle:
                order = np.random.default_rng(seed).permutation(len(y))
        self._check_scale(samples, training=True, reset=reset)
        self.classes_, groups = classes, self._encode_groups(y, tasks)
        for rows, images in self._chunks(samples, order):
            self._model.update(images, take(groups, rows, order))

    def _validate(self, X: MatrixLike, reset: bool) -> Array:
        samples = check_samples(X, accept_sparse=False, device=self.device)
        if not reset:
            self._check_features(X, samples, reset=False)
            design = self._model.design
            if self.check_settings(samples.shape[1:], design.fields) != design:
                raise InputError(
                    "the map or its features have changed since training began; call fit"
                )
        return samples

    def _group_scores(self, rows: Array) -> np.ndarray:
        return self._model.scores(rows, Ridge(self.ridge))

    def _state(self) -> State:
        return super()._state() | self._model.state()

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._model = PooledModel.from_state(state)
        self.n_features_in_ = math.prod(self._model.design.fields.image)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # The estimator checks' data are not images.
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
