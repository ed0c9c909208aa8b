"""Closed-form classifiers on a wide, fixed, random layer."""

import math
from typing import Literal

import numpy as np

from dendsom_avalanche.kernels.devices import Array, namespace
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.discriminant import LeastSquares, Shrinkage
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.lda import MAX_FEATURES, MomentClassifier, check_shrinkage
from dendsom_avalanche.learners.samples import unit_rows
from dendsom_avalanche.learners.type_aliases import Seed, State


class _RandomLayerClassifier(MomentClassifier):
    n_components: int
    random_state: Seed
    _drawn: tuple[str, ...] = ("weights",)  # The fitted attributes that `_draw` sets.

    def _check_parameters(self, inputs: int) -> None:
        parameters.integer("n_components", self.n_components, high=MAX_FEATURES)
        check_size("the random layer", inputs * self.n_components)

    def _draw(self, random: np.random.Generator, inputs: int) -> None:
        self.weights_ = random.standard_normal((inputs, self.n_components), np.float32)

    def _start(self, rows: Array) -> None:
        self._draw(np.random.default_rng(parameters.seed(self.random_state)), rows.shape[1])
        super()._start(rows)

    def _sums_state(self) -> State:
        return super()._sums_state() | {name: getattr(self, f"{name}_") for name in self._drawn}

    def _restore_sums(self, state: State) -> None:
        super()._restore_sums(state)
        for name in self._drawn:
            setattr(self, f"{name}_", state[name])


class RanPAC(_RandomLayerClassifier):
    """Ridge regression onto one-hot labels, from the features max(x W, 0) for a Gaussian W [1]_.

    The paper chooses the penalty anew on each task's samples, and may first adapt the encoder. Here
    the penalty follows from `alpha`, so the order of the stream matters only through rounding. With
    D components the state takes 4.25 D^2 bytes, and solving needs up to 8 D^2 more.

    Parameters
    ----------
    n_components : int, default=10_000
        The width of the random layer, up to 40,000.
    alpha : float, default=0.01
        The penalty, as a multiple of the features' mean squared norm. It can be changed after
        training. One that is smaller than the sums' rounding error is raised to that.
    random_state : int, RandomState or None, default=None
    device : {"cpu", "cuda", "auto"}, default="cpu"

    Attributes
    ----------
    weights_ : ndarray of shape (n_features_in_, n_components)
        W.
    classes_, tasks_, n_features_in_
        As in `StreamingLDA`.

    References
    ----------
    .. [1] McDonnell et al., 2023.
    """

    _frozen = ("n_components",)

    def __init__(
        self,
        *,
        n_components: int = 10_000,
        alpha: float = 0.01,
        random_state: Seed = None,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.random_state = random_state
        self.device = device

    def _check_parameters(self, inputs: int) -> None:
        super()._check_parameters(inputs)
        parameters.number("alpha", self.alpha, above=0)

    def _transform(self, rows: Array) -> Array:
        return (rows @ namespace(rows).asarray(self.weights_)).clip(0, None)

    def _group_scores(self, rows: Array) -> np.ndarray:
        return self._sums.scores(self._transform(rows), LeastSquares(self.alpha))


class KLDA(_RandomLayerClassifier):
    """Linear discriminant analysis on random Fourier features of a Gaussian kernel [1]_.

    The features are sqrt(2) cos(sqrt(2 gamma) x W + b), for a Gaussian W and a uniform b. The paper
    inverts their covariance as it is, and here it is shrunk. The sizes are those of `RanPAC`.

    Parameters
    ----------
    n_components : int, default=5000
        The number of features, up to 40,000.
    gamma : float, default=0.5
        Of the kernel exp(-gamma |x - x'|^2).
    normalize : bool, default=True
        Whether samples are first scaled to unit length, so that one `gamma` suits any encoder.
    shrinkage : float or "oas", default=0.01
        As in `StreamingLDA`.
    random_state : int, RandomState or None, default=None
    device : {"cpu", "cuda", "auto"}, default="cpu"

    Attributes
    ----------
    weights_ : ndarray of shape (n_features_in_, n_components)
        W.
    phases_ : ndarray of shape (n_components,)
        b.
    classes_, tasks_, n_features_in_
        As in `StreamingLDA`.

    References
    ----------
    .. [1] Momeni, Mazumder and Liu, 2025.
    """

    _frozen = ("n_components", "gamma", "normalize")
    _drawn = ("weights", "phases")

    def __init__(
        self,
        *,
        n_components: int = 5000,
        gamma: float = 0.5,
        normalize: bool = True,
        shrinkage: float | Literal["oas"] = 0.01,
        random_state: Seed = None,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.normalize = normalize
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.device = device

    def _check_parameters(self, inputs: int) -> None:
        super()._check_parameters(inputs)
        parameters.number("gamma", self.gamma, above=0)
        parameters.boolean("normalize", self.normalize)
        check_shrinkage(self.shrinkage)

    def _draw(self, random: np.random.Generator, inputs: int) -> None:
        super()._draw(random, inputs)
        self.phases_ = math.tau * random.random(self.n_components, np.float32)

    def _transform(self, rows: Array) -> Array:
        xp = namespace(rows)
        scaled = (unit_rows(rows) if self.normalize else rows) * math.sqrt(2 * self.gamma)
        return xp.cos(scaled @ xp.asarray(self.weights_) + xp.asarray(self.phases_)) * math.sqrt(2)

    def _group_scores(self, rows: Array) -> np.ndarray:
        return self._sums.scores(self._transform(rows), Shrinkage(self.shrinkage))
