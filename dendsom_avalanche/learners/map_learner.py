"""The base class of SOM, DendSOM and RSOM, which differ only in their receptive fields."""

import math
from dataclasses import asdict, dataclass, field
from typing import ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche import kernels
from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels import Fields, Layout, Maps
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.prototypes import GridMixin
from dendsom_avalanche.learners.quantizer import Quantizer
from dendsom_avalanche.learners.samples import check_init, check_samples, chunks, subtract_origin
from dendsom_avalanche.learners.schedule import Clock, Schedule
from dendsom_avalanche.learners.type_aliases import Matrix, MatrixLike, Size2D, State, Winners
from dendsom_avalanche.learners.warm_up import WarmUp, choose_origin_if_far

METRICS = ("cosine", "euclidean")
WARM_UP = 256
"""The number of samples from which a Euclidean map estimates the origin for centring."""

_THESIS_TIME_CONSTANT = 1000
_FIT_TIME_CONSTANT_PER_UNIT = 10
_FIT_TIME_CONSTANTS = 5  # After so many time constants, the updates are negligible.
# The attribute behind each key of the saved state.
_SAVED = {
    "default_time_constant": "_default_time_constant",
    "origin": "_origin",
    "held": "_buffer",
    "init": "_init",
}


@dataclass(kw_only=True, eq=False, repr=False)
class MapLearner(GridMixin, Quantizer):
    """Base class of self-organising maps that train on one sample at a time."""

    _shared_map: ClassVar[bool] = True
    _maps: Maps = field(init=False)
    clock_: Clock = field(init=False)
    _default_time_constant: float = field(init=False, default=_THESIS_TIME_CONSTANT)

    map_shape: Size2D = (21, 21)
    metric: str = "cosine"
    learning_rate: float = 0.95
    radius: float | None = None
    time_constant: float | None = None
    critical_rate: float = 0.005
    expansion: float = 2

    def _fields(self, sample_shape: tuple[int, ...], fitted: Fields | None) -> Fields:
        raise NotImplementedError

    def predict(self, X: MatrixLike) -> np.ndarray:
        """Return the winning unit in each receptive field.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_fields)
            Units are numbered row by row.
        """
        return np.concatenate([winners for _, winners in self.search_chunks(X)])

    def reconstruct(self, X: MatrixLike) -> np.ndarray:
        """Reconstruct X from the weights of its winning units.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.

        Returns
        -------
        ndarray of the shape of X
            Overlapping fields are averaged, and pixels that no field covers are 0. For uint8 input
            the values are on the scale of X / 255.
        """
        winners = self.predict(X).T
        fields, weights = self.layout_.fields, self._weights()
        winners = winners.reshape(fields.count, -1)
        patches = weights.reshape(*weights.shape[:2], fields.image[0], *fields.patch)
        images = np.zeros((winners.shape[1], *fields.image), weights.dtype)
        coverage = np.zeros(fields.image[1:], np.float32)
        for index in range(fields.count):
            window = fields.window(index)
            images[..., *window] += patches[0 if self._shared_map else index, winners[index]]
            coverage[window] += 1
        images /= np.maximum(coverage, 1)
        return images.reshape(np.shape(X))

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the weights: (maps, units, inputs) for DendSOM, otherwise (units, inputs)."""
        check_is_fitted(self)
        return self._weights()[0] if self._shared_map else self._weights()

    @property
    def time_constant_(self) -> float:
        """The time constant in use: `time_constant`, or its default."""
        check_is_fitted(self)
        return self._schedule(self.layout_, self._default_time_constant).time_constant

    @property
    def _receptive_fields(self) -> Fields:
        return self.layout_.fields

    def _checked(self, X: MatrixLike, device: str = "cpu") -> Matrix:
        samples = super()._checked(X, device)
        self._layout(samples.shape[1:], self.layout_.fields)  # It checks the images' shape.
        return samples

    def learn_chunks(self, X: MatrixLike, *, from_fit: bool = False) -> Winners:
        reset = from_fit or not hasattr(self, "layout_")
        samples, layout = self._validate(X, reset)
        order, default = None, self._default_time_constant
        if from_fit:
            default = _FIT_TIME_CONSTANT_PER_UNIT * layout.units
            min_steps = _FIT_TIME_CONSTANTS * default if self.time_constant is None else 0
            order = self._epoch_order(samples.shape[0], min_steps)
        schedule = self._schedule(layout, default)
        if reset:
            self._init = self._initial_weights(layout)
            self._default_time_constant, self._buffer, self._origin = default, None, None
            self._set_maps(kernels.create_maps(self._init, layout, self.device), layout, Clock())
            self._check_features(X, samples, reset=True)
        self._check_scale(samples, training=True, reset=reset)
        return self._learn(samples, order, schedule)

    def search_chunks(self, X: MatrixLike) -> Winners:
        check_is_fitted(self)
        samples, layout = self._validate(X, reset=False)
        if not layout.cosine:  # Cosine similarity does not depend on the scale.
            self._check_scale(samples, training=False)
        threads = parameters.thread_count(self.n_jobs)
        return (
            (rows, self._maps.search(chunk, threads))
            for rows, chunk in chunks(samples, layout.fields.count, self._origin)
        )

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
            If a parameter is invalid, or does not suit such samples.
        """
        layout = self._layout(sample_shape, None)
        self._schedule(layout, _THESIS_TIME_CONSTANT)
        kernels.resolve_device(self.device)
        parameters.thread_count(self.n_jobs)
        return layout

    def _learn(self, samples: Matrix, order: np.ndarray | None, schedule: Schedule) -> Winners:
        batches, buffer, start = [samples], self._buffer, self.held
        if self._warm_up(samples, order) and buffer is not None:
            batches, start = [buffer.toarray(), samples], 0
        threads = parameters.thread_count(self.n_jobs)
        for rows, chunk in self._training_chunks(batches, order, start):
            learning_rates, radii, clock = schedule.advance(self.clock_, chunk.shape[0])
            winners = self._maps.train(chunk, learning_rates, radii, threads)
            self.clock_ = clock
            yield rows, winners

    def _warm_up(self, samples: Matrix, order: np.ndarray | None) -> bool:
        """Update the origin. Return whether the maps were reinitialised and need a replay."""
        init, layout = self._init, self.layout_
        if init is None or layout.cosine:
            self._init = None
            return False
        warm_up = WarmUp.collect(self._buffer, samples, order, WARM_UP)
        self._buffer, self._init = warm_up.buffer, None if warm_up.buffer is None else init
        origin = choose_origin_if_far(warm_up.rows)
        if origin is None and self._origin is None:
            return False
        if origin is not None and layout.fields.count > 1:  # One offset for each channel.
            channels = origin.reshape(layout.fields.image[0], -1)
            origin = channels.mean(axis=1).repeat(channels.shape[1])
        self._origin = origin
        # The default weights are relative to the origin, but `init` is in input coordinates.
        weights = init if self.init is None else subtract_origin(init, self._patch_origin())
        self._set_maps(kernels.create_maps(weights, layout, self.device), layout, Clock())
        return True

    def _patch_origin(self) -> np.ndarray | None:
        if self._origin is None:
            return None
        fields = self.layout_.fields
        return self._origin.reshape(fields.image)[:, *fields.window(0)].ravel()

    def _weights(self) -> np.ndarray:
        weights, origin = self._maps.weights(), self._patch_origin()
        return weights if origin is None else weights + origin

    def _set_maps(self, maps: Maps, layout: Layout, clock: Clock) -> None:
        self._maps, self.layout_, self.clock_ = maps, layout, clock
        self.n_fields_, self.n_units_ = layout.fields.count, layout.units

    def _state(self) -> State:
        attributes = {key: getattr(self, name) for key, name in _SAVED.items()}
        maps = {"layout": asdict(self.layout_), "clock": self.clock_, "maps": self._maps.state()}
        return maps | attributes

    def _restore(self, state: State) -> None:
        layout = Layout(**state["layout"] | {"fields": Fields(**state["layout"]["fields"])})
        self._set_maps(kernels.restore_maps(state["maps"], layout), layout, Clock(*state["clock"]))
        self.n_features_in_ = math.prod(layout.fields.image)
        for key, name in _SAVED.items():  # Format 1 lacks these keys, and implies the defaults.
            setattr(self, name, state.get(key, getattr(self, name)))

    def _validate(self, X: MatrixLike, reset: bool) -> tuple[Matrix, Layout]:
        accept_sparse = self.__sklearn_tags__().input_tags.sparse
        samples = check_samples(X, accept_sparse=accept_sparse, device=self.device)
        if reset:
            return samples, self.check_settings(samples.shape[1:])
        self._check_features(X, samples, reset=False)
        if self._layout(samples.shape[1:], self.layout_.fields) != self.layout_:
            raise InputError("the map, patch or metric has changed since training began; call fit")
        self._maps = kernels.on_device(self._maps, self.device)
        return samples, self.layout_

    def _layout(self, sample_shape: tuple[int, ...], fitted: Fields | None) -> Layout:
        if self.metric not in METRICS:
            raise unknown("metric", self.metric, METRICS)
        if 0 in sample_shape:
            raise InputError(f"samples of shape {sample_shape} are empty")
        layout = Layout(
            fields=self._fields(sample_shape, fitted),
            map_shape=parameters.pair("map_shape", self.map_shape),
            shared=self._shared_map,
            cosine=self.metric == "cosine",
        )
        n_weights = layout.maps * layout.units * layout.fields.inputs
        check_size(f"map_shape {layout.map_shape}", n_weights)
        return layout

    def _schedule(self, layout: Layout, default_time_constant: float) -> Schedule:
        time_constant = default_time_constant if self.time_constant is None else self.time_constant
        radius = max(layout.map_shape) / 2 if self.radius is None else self.radius
        schedule = Schedule(
            learning_rate=parameters.number("learning_rate", self.learning_rate, above=0, high=1),
            radius=parameters.number("radius", radius, low=0),
            time_constant=parameters.number("time_constant", time_constant, above=0),
            critical_rate=parameters.number("critical_rate", self.critical_rate, above=0, high=1),
            expansion=parameters.number("expansion", self.expansion, low=1),
        )
        if schedule.expansion > 1 and schedule.period < 1:
            raise InputError(
                f"critical_rate {self.critical_rate} leaves no time between restarts: lower it "
                f"below learning_rate {self.learning_rate}, or set expansion=1 for no restarts"
            )
        return schedule

    def _initial_weights(self, layout: Layout) -> np.ndarray:
        shape = layout.maps, layout.units, layout.fields.inputs
        if self.init is None:
            rng = check_random_state(self.random_state)
            return rng.random_sample(math.prod(shape)).astype(np.float32).reshape(shape)
        return check_init(self.init, shape[1:] if self._shared_map else shape).reshape(shape)
