"""PooledSOM: one pass, no gradients, no pretraining and no stored samples."""

import math
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels import Fields, resolve_device
from dendsom_avalanche.kernels.devices import Array
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.discriminant import Ridge
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.image_shapes import check_patch, image_of
from dendsom_avalanche.learners.lda import DiscriminantClassifier
from dendsom_avalanche.learners.patch_features import Design, PatchFeatures
from dendsom_avalanche.learners.pooled_model import PooledModel
from dendsom_avalanche.learners.samples import check_samples, take
from dendsom_avalanche.learners.type_aliases import MatrixLike, State

MOST_FEATURES = 32_768
MOST_PATCH_INPUTS = 4096


class PooledSOMClassifier(DiscriminantClassifier):
    """A map of whitened patches, pooled over a coarse grid, with a linear read-out in closed form.

    The map is learnt from the first `warm_up` images, which are then dropped. From there on it
    only adds to sums, so the order of the stream makes no difference and nothing is forgotten.
    Images are (n, H, W), (n, C, H, W), or flat rows with `image_shape`. Dense products use as many
    threads as the BLAS library is allowed.

    Parameters
    ----------
    map_shape : trades state for accuracy. There are f = 2 x units x grid^2 features, and the
        state is about 4.25 f^2 bytes: 90 MB by default.
    patch_size : height and width; by default 6, or half the side of a smaller image.
    grid : the pooling windows along each axis.
    threshold : the weakest response that counts, in standard deviations.
    mirror : whether an image and its mirror image are the same class, as photographs are.
    hidden : if not 0, the read-out gets so many random cosines of the pooled features in their
        place, and f is this number. That suits small grey images.
    ridge : regularises the read-out. It can be changed after training.
    warm_up : the images that the map is learnt from. It can predict before they have all come.
    image_shape : (H, W) or (C, H, W) of flat rows. Without it, a row is an image of height 1.
    shuffle : whether `fit` takes the images in a random order, so that the warm-up sees all kinds.
    random_state : seeds the map, and that order.
    device : "cpu", "cuda" or "auto". The warm-up's map is always learnt on the CPU.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> model = PooledSOMClassifier(map_shape=6, random_state=0)
    >>> model.fit(digits.images[:1500], digits.target[:1500]).predict(digits.images[-3:]).tolist()
    [8, 9, 8]
    """

    map_shape: Any
    patch_size: Any
    grid: int
    threshold: float
    mirror: bool
    hidden: int
    ridge: float
    warm_up: int
    image_shape: Any
    shuffle: bool
    random_state: Any
    device: str

    _features: ClassVar[type[PatchFeatures]] = PatchFeatures
    _model: PooledModel

    def __init__(
        self,
        *,
        map_shape: int | tuple[int, int] = (16, 16),
        patch_size: int | tuple[int, int] | None = None,
        grid: int = 3,
        threshold: float = 0.5,
        mirror: bool = False,
        hidden: int = 0,
        ridge: float = 0.03,
        warm_up: int = 500,
        image_shape: tuple[int, ...] | None = None,
        shuffle: bool = True,
        random_state: Any = None,
        device: str = "cpu",
    ) -> None:
        self._keep_parameters(locals())

    @property
    def held(self) -> int:
        """The images that are kept because the warm-up is not yet complete."""
        check_is_fitted(self)
        return len(self._model.images)

    def check_settings(self, sample_shape: tuple[int, ...], fitted: Fields | None = None) -> Design:
        """Raise if the parameters do not suit samples of this shape. Allocates nothing."""
        if 0 in sample_shape:
            raise InputError(f"samples of shape {sample_shape} are empty")
        image = image_of(sample_shape, self.image_shape, fitted)
        usual = [min(6, max(side // 2, 2), side) for side in image[1:]]
        size = usual if self.patch_size is None else self.patch_size
        design = Design(
            fields=Fields(image, check_patch(size, image, sample_shape, self.image_shape), (1, 1)),
            map_shape=parameters.pair("map_shape", self.map_shape),
            grid=parameters.whole("grid", self.grid),
            threshold=parameters.number("threshold", self.threshold, least=0),
            mirror=parameters.flag("mirror", self.mirror),
            hidden=parameters.whole("hidden", self.hidden, least=0, most=MOST_FEATURES),
        )
        if design.pooled > MOST_FEATURES:
            raise InputError(
                f"map_shape {design.map_shape} and grid {design.grid} make {design.pooled:,} "
                f"features, beyond the limit of {MOST_FEATURES:,}"
            )
        if design.fields.inputs > MOST_PATCH_INPUTS:
            raise InputError(
                f"a patch has {design.fields.inputs:,} values, beyond the limit of "
                f"{MOST_PATCH_INPUTS:,}; colour images must be (n, channels, height, width)"
            )
        check_size("one image", design.fields.count * max(design.units, design.fields.inputs))
        check_size(f"hidden={design.hidden}", design.pooled * design.hidden)
        parameters.number("ridge", self.ridge, least=0)
        parameters.whole("warm_up", self.warm_up)
        parameters.flag("shuffle", self.shuffle)
        resolve_device(self.device)
        return design

    def _learn(
        self,
        X: MatrixLike,
        labels: np.ndarray,
        tasks: np.ndarray,
        classes: np.ndarray,
        fitting: bool,
    ) -> None:
        reset, order = fitting or not hasattr(self, "classes_"), None
        samples = self._validate(X, reset)
        if reset:
            design = self.check_settings(samples.shape[1:])
            self._check_features(X, samples, reset=True)
            seed = check_random_state(self.random_state).randint(1 << 31)
            self._model, self._groups = PooledModel(self._features, design, self.warm_up, seed), {}
            if fitting and self.shuffle:
                order = np.random.default_rng(seed).permutation(len(labels))
        self._check_scale(samples, learning=True, reset=reset)
        self.classes_, groups = classes, self._encode_groups(labels, tasks)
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
        tags.classifier_tags.poor_score = True  # On rows of two features, which are no images.
        return tags
