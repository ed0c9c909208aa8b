"""The batch self-organising map, with Kohonen's winner, Heskes's, or soft assignment."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from threadpoolctl import threadpool_limits

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels import Fields, Layout, resolve_device
from dendsom_avalanche.kernels.devices import device_namespace, to_host
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.batch_epoch import Errors, Neighbourhood, assign, moved
from dendsom_avalanche.learners.batch_start import Start
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.map_learner import METRICS
from dendsom_avalanche.learners.prototypes import GridMixin, PrototypeLearner
from dendsom_avalanche.learners.samples import as_float, check_init, check_samples, unit_rows
from dendsom_avalanche.learners.type_aliases import Matrix, MatrixLike, Seed, Size2D, State

WINNERS = ("kohonen", "heskes", "soft")
MAX_SIDE = 4096

_CHUNK_VALUES = 1 << 21
_COOLING = 1000  # The last beta over the first.


@dataclass(kw_only=True, eq=False, repr=False)
class BatchSOM(GridMixin, PrototypeLearner):
    """A self-organising map that is trained on a whole dataset, with no learning rate.

    Each epoch assigns all samples to units, and then sets each unit to the mean of the samples,
    weighted by a Gaussian neighbourhood of their winners. Samples are dense or sparse rows, or
    images, and are read in chunks, so they may be mapped from disk. uint8 is divided by 255.

    Parameters
    ----------
    map_shape : int or (int, int), default=(10, 10)
        The rows and columns of the map.
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine", samples and units have unit length.
    epochs : int, default=10
    winner : {"kohonen", "heskes", "soft"}, default="kohonen"
        "kohonen" is the nearest unit. "heskes" has the least error, which is half the squared
        distance averaged over a unit's neighbourhood [1]_. "soft" shares a sample among the units
        by softmax(-beta * error) [2]_. `predict` always gives the nearest unit.
    radius : float, default=None
        The neighbourhood's standard deviation in the first epoch. None means a quarter of the
        map's longer side, or `final_radius` if that is larger.
    final_radius : float, default=0.5
        That of the last epoch. It falls geometrically. Smaller ones lower the quantisation error,
        and raise the topographic error.
    beta : (float, float), default=None
        For "soft", the inverse temperatures of the first and the last epoch. None starts at 2 over
        the data's largest variance, near where the map unfolds, and ends 1,000 times as high.
    init : array-like of shape (n_units, n_features), default=None
        The initial weights. None lays the map on the first two principal components.
    random_state : int, RandomState or None, default=None
        Seeds the choice of the 1,000 samples that these components are estimated from.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where to compute.
    n_jobs : int, default=None
        The number of threads. None means all cores. The result does not depend on it.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        Units are numbered row by row.
    n_units_, n_features_in_ : int

    References
    ----------
    .. [1] Heskes, "Energy Functions for Self-Organizing Maps", 1999.
    .. [2] Graepel, Burger and Obermayer, "Phase Transitions in Stochastic Self-Organizing Maps",
       1997.

    Examples
    --------
    >>> som = BatchSOM(map_shape=(1, 2), init=[[0.0], [9.0]], radius=0, final_radius=0)
    >>> som.fit([[1.0], [2.0], [7.0]]).weights_.tolist()
    [[1.5], [7.0]]
    """

    map_shape: Size2D = (10, 10)
    metric: str = "euclidean"
    epochs: int = 10
    winner: str = "kohonen"
    radius: float | None = None
    final_radius: float = 0.5
    beta: tuple[float, float] | None = None
    init: ArrayLike | None = None
    random_state: Seed = None
    device: str = "cpu"
    n_jobs: int | None = None

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Train a new map.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.
        y : ignored

        Returns
        -------
        self
        """
        samples = check_samples(X, accept_sparse=True, device=self.device)
        layout, xp = self.check_settings(samples.shape[1:]), device_namespace(self.device)
        with threadpool_limits(1):  # BLAS's threads would change the rounding.
            start = Start(samples, layout, parameters.seed(self.random_state))
            weights = start.plane if self.init is None else check_init(self.init, start.plane.shape)
            weights = normalize(weights) if layout.cosine else weights - start.origin
            first, last = self.beta or (2 / start.variance, 2 * _COOLING / start.variance)
            betas = np.geomspace(first, last, self.epochs).tolist()
            for radius, beta in zip(self._radii(layout), betas, strict=True):
                around = Neighbourhood(layout.map_shape, radius, self.winner != "kohonen")
                errors = Errors.of(weights, around if self.winner != "kohonen" else None, xp)
                step = partial(assign, errors=errors, beta=beta if self.winner == "soft" else None)
                weights = moved(weights, self._map(step, samples, layout, start.origin), around)
                weights = normalize(weights) if layout.cosine else weights
        self._check_features(X, samples, reset=True)
        self._check_scale(samples, training=True, reset=True)
        self.layout_, self.n_units_ = layout, layout.units
        self.weights_, self._origin = weights + start.origin, start.origin
        return self

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the nearest unit to each sample.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        samples = self._checked(X, self.device)
        errors = Errors.of(self.weights_ - self._origin, None, device_namespace(self.device))
        with threadpool_limits(1):
            winners = self._map(
                lambda rows: to_host(errors.at(rows).argmin(axis=1)),
                samples,
                self.layout_,
                self._origin,
            )
            return np.concatenate(list(winners))

    def check_settings(self, sample_shape: tuple[int, ...]) -> Layout:
        """Check the parameters against a sample shape, without allocating the model.

        Parameters
        ----------
        sample_shape : tuple of int
            The shape of one sample.

        Returns
        -------
        Layout
            The shapes that the model would have.

        Raises
        ------
        InputError
            If a parameter is invalid, or the map would be too large.
        """
        for name, value, known in (
            ("metric", self.metric, METRICS),
            ("winner", self.winner, WINNERS),
        ):
            if value not in known:
                raise unknown(name, value, known)
        inputs = parameters.integer("the size of a sample", math.prod(sample_shape))
        shape = parameters.pair("map_shape", self.map_shape)
        parameters.integer("a side of the map", max(shape), high=MAX_SIDE)
        layout = Layout(Fields.whole(inputs), shape, shared=True, cosine=self.metric == "cosine")
        check_size(f"map_shape {shape}", layout.units * inputs)
        if self.beta is not None and np.shape(self.beta) != (2,):
            raise InputError(f"beta must be None or a pair of numbers, not {self.beta!r}")
        for beta in self.beta or ():
            parameters.number("beta", beta, above=0)
        self._radii(layout)
        resolve_device(self.device)
        parameters.thread_count(self.n_jobs)
        return layout

    def _radii(self, layout: Layout) -> list[float]:
        epochs = parameters.integer("epochs", self.epochs, high=1_000_000)
        last = parameters.number("final_radius", self.final_radius, low=0)
        first = max(max(layout.map_shape) / 4, last) if self.radius is None else self.radius
        first = parameters.number("radius", first, low=last)
        # A geometric fall cannot reach 0, so that one is linear.
        return (np.geomspace if last else np.linspace)(first, last, epochs).tolist()

    def _map[T](
        self, function: Callable[[Matrix], T], samples: Matrix, layout: Layout, origin: np.ndarray
    ) -> Iterator[T]:
        """Apply a function to each chunk of float32 rows, and yield the results in order."""
        xp = device_namespace(self.device)
        is_dense = not sparse.issparse(samples) or xp is not np or origin.any()
        # With fewer rows than units, adding up the chunks' sums would take most of the time.
        size = max(_CHUNK_VALUES // max(layout.fields.inputs * is_dense, layout.units) + 1, 1024)

        def apply(start: int) -> T:
            rows = samples[start : start + size]
            rows = rows.toarray() if sparse.issparse(rows) and is_dense else rows
            rows = xp.asarray(rows).reshape(rows.shape[0], -1) if is_dense else rows
            if origin.any():
                rows = as_float(rows, np.float64) - xp.asarray(origin)
            rows = as_float(rows, np.float32)
            if layout.cosine:
                rows = unit_rows(rows) if is_dense else normalize(rows)
            return function(rows)

        starts, threads = range(0, samples.shape[0], size), parameters.thread_count(self.n_jobs)
        if xp is not np or threads == 1 or len(starts) == 1:
            yield from map(apply, starts)
            return
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(apply, starts, buffersize=2 * threads)

    def _state(self) -> State:
        layout = self.layout_
        shape = {"map_shape": layout.map_shape, "cosine": layout.cosine}
        return shape | {"weights": self.weights_, "origin": self._origin}

    def _restore(self, state: State) -> None:
        self.weights_, self._origin = state["weights"], state["origin"]
        self.n_units_, self.n_features_in_ = self.weights_.shape
        self.layout_ = Layout(
            Fields.whole(self.n_features_in_),
            state["map_shape"],
            shared=True,
            cosine=state["cosine"],
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
