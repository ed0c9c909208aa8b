"""What SOM, DendSOM and RSOM share: everything but how maps are wired to the input."""

import math
from dataclasses import asdict
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels import (
    Fields,
    Layout,
    Maps,
    create_maps,
    on_device,
    resolve_device,
    restore_maps,
)
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.quantizer import Quantizer, Winners
from dendsom_avalanche.learners.samples import check_init, check_samples, chunks, shifted
from dendsom_avalanche.learners.schedule import Clock, Schedule
from dendsom_avalanche.learners.warm_up import WarmUp, origin_if_needed

METRICS = ("cosine", "euclidean")
WARM_UP = 256
"""The samples from which a Euclidean map takes its origin."""

_THESIS_TIME_CONSTANT = 1000
_FITTING_TIME_CONSTANT = 10  # For each unit of a map.
_SETTLING = 5  # Time constants, after which the winner alone moves, and hardly at all.
_SAVED = "_default_time_constant", "_origin", "_held", "_init"


class MapLearner(Quantizer):
    """Self-organising maps that learn one sample at a time."""

    _shared_map: ClassVar[bool] = True
    _maps: Maps
    clock_: Clock
    _default_time_constant: float = _THESIS_TIME_CONSTANT
    _origin: np.ndarray | None = None
    _init: np.ndarray | None = None  # The starting weights, until a warm-up is complete.

    map_shape: Any
    metric: str
    learning_rate: float
    radius: float | None
    time_constant: float | None
    critical_rate: float
    expansion: float

    def _fields(self, sample_shape: tuple[int, ...], fitted: Fields | None) -> Fields:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """The winning unit in each field, of shape (samples, fields). Units count row by row."""
        return np.concatenate([winners for _, winners in self.search_chunks(X)])

    def reconstruct(self, X: Any) -> np.ndarray:
        """X rebuilt from its winners' weights, in the shape of X.

        Overlaps are averaged, and pixels that no field covers are 0. uint8 comes back over 255.
        """
        winners = self.predict(X).T
        fields, weights = self.layout_.fields, self._weights()
        winners = winners.reshape(fields.count, -1)
        patches = weights.reshape(*weights.shape[:2], fields.image[0], *fields.patch)
        images = np.zeros((winners.shape[1], *fields.image), weights.dtype)
        covers = np.zeros(fields.image[1:], np.float32)
        for field in range(fields.count):
            window = fields.window(field)
            images[..., *window] += patches[0 if self._shared_map else field, winners[field]]
            covers[window] += 1
        images /= np.maximum(covers, 1)
        return images.reshape(np.shape(X))

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the weights: (maps, units, inputs) for DendSOM, otherwise (units, inputs)."""
        check_is_fitted(self)
        return self._weights()[0] if self._shared_map else self._weights()

    @property
    def time_constant_(self) -> float:
        """The one in use."""
        check_is_fitted(self)
        return self._schedule(self.layout_, self._default_time_constant).time_constant

    def learn_chunks(self, X: Any, *, fitting: bool = False) -> Winners:
        afresh = fitting or not hasattr(self, "layout_")
        samples, layout = self._check(X, afresh)
        order, default = None, self._default_time_constant
        if fitting:
            default = _FITTING_TIME_CONSTANT * layout.units
            least_steps = _SETTLING * default if self.time_constant is None else 0
            order = self._fitting_order(samples.shape[0], least_steps)
        schedule = self._schedule(layout, default)
        if afresh:
            self._init = self._initial_weights(layout)
            self._default_time_constant, self._held, self._origin = default, None, None
            self._begin(create_maps(self._init, layout, self.device), layout, Clock())
            self._check_features(X, samples, reset=True)
        self._check_scale(samples, learning=True, reset=afresh)
        return self._learn(samples, order, schedule)

    def search_chunks(self, X: Any) -> Winners:
        check_is_fitted(self)
        samples, layout = self._check(X, afresh=False)
        if not layout.cosine:  # A cosine is the same at any scale.
            self._check_scale(samples, learning=False)
        threads = parameters.thread_count(self.n_jobs)
        return (
            (rows, self._maps.search(chunk, threads))
            for rows, chunk in chunks(samples, layout.fields.count, self._origin)
        )

    def check_settings(self, sample_shape: tuple[int, ...]) -> Layout:
        """Raise if the parameters do not suit samples of this shape. Allocates nothing."""
        layout = self._layout(sample_shape, None)
        self._schedule(layout, _THESIS_TIME_CONSTANT)
        resolve_device(self.device)
        parameters.thread_count(self.n_jobs)
        return layout

    def _learn(self, samples: Any, order: np.ndarray | None, schedule: Schedule) -> Winners:
        pieces, held, done = [samples], self._held, self.held
        if self._warm_up(samples, order) and held is not None:
            pieces, done = [held.toarray(), samples], 0
        threads = parameters.thread_count(self.n_jobs)
        for piece in pieces:
            for _, chunk in chunks(piece, self.n_fields_, self._origin, order):
                rates, radii, clock = schedule.advance(self.clock_, chunk.shape[0])
                winners = self._maps.train(chunk, rates, radii, threads)
                rows, self.clock_ = slice(done, done + len(winners)), clock
                yield rows if order is None else order[rows], winners
                done = rows.stop

    def _warm_up(self, samples: Any, order: np.ndarray | None) -> bool:
        """Return whether the origin has moved, so that the maps have started over."""
        init, layout = self._init, self.layout_
        if init is None or layout.cosine:
            self._init = None
            return False
        first = WarmUp.after(self._held, samples, order, WARM_UP)
        self._held, self._init = first.held, None if first.held is None else init
        origin = origin_if_needed(first.rows)
        if origin is None and self._origin is None:
            return False
        if origin is not None and layout.fields.count > 1:  # All patches must move alike.
            channels = origin.reshape(layout.fields.image[0], -1)
            origin = channels.mean(axis=1).repeat(channels.shape[1])
        self._origin = origin
        # The default weights lie around the origin, and a user's are where they were put.
        weights = init if self.init is None else shifted(init, self._patch_origin())
        self._begin(create_maps(weights, layout, self.device), layout, Clock())
        return True

    def _patch_origin(self) -> np.ndarray | None:
        if self._origin is None:
            return None
        fields = self.layout_.fields
        return self._origin.reshape(fields.image)[:, *fields.window(0)].ravel()

    def _weights(self) -> np.ndarray:
        weights, origin = self._maps.weights(), self._patch_origin()
        return weights if origin is None else weights + origin

    def _begin(self, maps: Maps, layout: Layout, clock: Clock) -> None:
        self._maps, self.layout_, self.clock_ = maps, layout, clock
        self.n_fields_, self.n_units_ = layout.fields.count, layout.units

    def _state(self) -> dict[str, Any]:
        plain = {name.strip("_"): getattr(self, name) for name in _SAVED}
        maps = {"layout": asdict(self.layout_), "clock": self.clock_, "maps": self._maps.state()}
        return maps | plain

    def _restore(self, state: dict[str, Any]) -> None:
        layout = Layout(**state["layout"] | {"fields": Fields(**state["layout"]["fields"])})
        self._begin(restore_maps(state["maps"], layout), layout, Clock(*state["clock"]))
        self.n_features_in_ = math.prod(layout.fields.image)
        for name in _SAVED:  # Format 1 has none of them, and their defaults are right for it.
            setattr(self, name, state.get(name.strip("_"), getattr(self, name)))

    def _check(self, X: Any, afresh: bool) -> tuple[Any, Layout]:
        samples = check_samples(
            X, accept_sparse=self.__sklearn_tags__().input_tags.sparse, device=self.device
        )
        if afresh:
            return samples, self.check_settings(samples.shape[1:])
        self._check_features(X, samples, reset=False)
        if self._layout(samples.shape[1:], self.layout_.fields) != self.layout_:
            raise InputError("the map, patch or metric has changed since training began; call fit")
        self._maps = on_device(self._maps, self.device)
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
        check_size(
            f"map_shape {layout.map_shape}", layout.maps * layout.units * layout.fields.inputs
        )
        return layout

    def _schedule(self, layout: Layout, default_time_constant: float) -> Schedule:
        time_constant = default_time_constant if self.time_constant is None else self.time_constant
        radius = max(layout.map_shape) / 2 if self.radius is None else self.radius
        schedule = Schedule(
            learning_rate=parameters.number("learning_rate", self.learning_rate, above=0, most=1),
            radius=parameters.number("radius", radius, least=0),
            time_constant=parameters.number("time_constant", time_constant, above=0),
            critical_rate=parameters.number("critical_rate", self.critical_rate, above=0, most=1),
            expansion=parameters.number("expansion", self.expansion, least=1),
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
            random = check_random_state(self.random_state)
            return random.random_sample(math.prod(shape)).astype(np.float32).reshape(shape)
        return check_init(self.init, shape[1:] if self._shared_map else shape).reshape(shape)
