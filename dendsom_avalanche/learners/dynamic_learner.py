"""What the three networks with a dynamic learning rate share: all but their topology."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels import (
    NetworkLayout,
    create_network,
    on_device,
    resolve_device,
    restore_network,
)
from dendsom_avalanche.kernels.interface import Growth, Matches, Network, Steps
from dendsom_avalanche.learners import parameters, warm_up
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.laws import POWERS, RateRule
from dendsom_avalanche.learners.quantizer import Quantizer, Winners
from dendsom_avalanche.learners.samples import check_init, check_samples, chunks, shifted
from dendsom_avalanche.learners.warm_up import WarmUp

LONGEST_WINDOW = 10_000
_FITTING_STEPS = 200  # For each unit. A gas with its defaults takes half of them to grow.
_SAVED = ("gain_", "n_samples_seen_", "_origin", "_typical_error", "_fitted_horizon")
_SAVED_FOR_WARM_UP = ("_held", "_init", "_seed")


class DynamicLearner(Quantizer):
    """A competitive network under Euclidean distance, whose rate follows its recent errors."""

    law: str
    gain: float | None
    typical_rate: float
    window: int
    per_unit: bool
    min_rate: float | None
    max_rate: float | None
    horizon: int | None
    warm_up: int

    layout_: NetworkLayout
    gain_: float
    n_samples_seen_: int
    _network: Network
    _origin: np.ndarray | None
    _fitted_horizon: int | None = None

    def _map_shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def _radius(self) -> float:
        return 0.0

    def _growth(self) -> Growth | None:
        return None

    def _first_weights(self, rows: Any, random: np.random.Generator) -> np.ndarray:
        return warm_up.resampled_means(rows, self.n_units_, random)

    def predict(self, X: Any) -> np.ndarray:
        """The nearest unit to each sample."""
        return self.match(X).winners

    def match(self, X: Any) -> Matches:
        """Each sample's `winners`, `runners_up`, and `distances` from its winner."""
        return Matches(*map(np.concatenate, zip(*(m for _, m in self._matches(X)), strict=True)))

    def reconstruct(self, X: Any) -> np.ndarray:
        """Each sample's nearest prototype, in the shape of X."""
        return self.weights_[self.predict(X)].reshape(np.shape(X))

    def trace(self, X: Any) -> Steps:
        """Learn X as `partial_fit` does, and return each step's `winners`, `errors` and `rates`."""
        held = self.held
        steps = zip(*(steps for _, steps in self._steps(X, fitting=False)), strict=True)
        return Steps(*(np.concatenate(column)[held:] for column in steps))

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the prototypes, of shape (units, inputs). A gas's empty slots are NaN."""
        check_is_fitted(self)
        weights = self._network.weights()
        return weights if self._origin is None else weights + self._origin

    def learn_chunks(self, X: Any, *, fitting: bool = False) -> Winners:
        return ((rows, steps.winners[:, None]) for rows, steps in self._steps(X, fitting))

    def search_chunks(self, X: Any) -> Winners:
        return ((rows, matches.winners[:, None]) for rows, matches in self._matches(X))

    def check_settings(self, sample_shape: tuple[int, ...]) -> NetworkLayout:
        """Raise if the parameters do not suit samples of this shape. Allocates nothing."""
        self._rule(default_horizon=1)
        resolve_device(self.device)
        parameters.thread_count(self.n_jobs)
        parameters.whole("warm_up", self.warm_up)
        parameters.number("typical_rate", self.typical_rate, above=0, most=1)
        if self.gain is not None:
            parameters.number("gain", self.gain, above=0)
        layout = NetworkLayout(
            map_shape=self._map_shape(),
            inputs=parameters.whole("the size of a sample", math.prod(sample_shape)),
            window=parameters.whole("window", self.window, most=LONGEST_WINDOW),
            per_unit=parameters.flag("per_unit", self.per_unit),
            growth=self._growth(),
        )
        longest = max(layout.inputs, layout.window, layout.units if layout.growth else 0)
        check_size(f"a network of {layout.units} units", layout.units * longest)
        return layout

    def _matches(self, X: Any) -> Iterator[tuple[slice, Matches]]:
        check_is_fitted(self)
        samples = check_samples(X, accept_sparse=True, device=self.device)
        self._check_features(X, samples, reset=False)
        self._check_scale(samples, learning=False)
        self._network = on_device(self._network, self.device)
        threads = parameters.thread_count(self.n_jobs)
        return (
            (rows, self._network.search(chunk, threads))
            for rows, chunk in chunks(samples, 1, self._origin)
        )

    def _steps(self, X: Any, fitting: bool) -> Iterator[tuple[Any, Steps]]:
        samples = check_samples(X, accept_sparse=True, device=self.device)
        layout, order, horizon = self.check_settings(samples.shape[1:]), None, self._fitted_horizon
        if fitting:
            least_steps = 0 if self.horizon else _FITTING_STEPS * layout.units
            order = self._fitting_order(samples.shape[0], least_steps)
            horizon = len(order)
        rule = self._rule(horizon)
        if fitting or not hasattr(self, "layout_"):
            first = self._warm_up(None, samples, order)
            self._init, self._seed = self._checked_init(layout), parameters.seed(self.random_state)
            self.__dict__.pop("_network", None)  # It may be of another width.
            self._check_features(X, samples, reset=True)
            self._check_scale(samples, learning=True, reset=True)
            self.layout_, self.n_fields_, self.n_units_ = layout, 1, layout.units
            self._fitted_horizon, self._held = horizon, None
            return self._learn(samples, order, rule, first)
        self._check_features(X, samples, reset=False)
        self._check_scale(samples, learning=True)
        if layout != self.layout_:
            raise InputError("the network has changed since training began; call fit")
        if self.held:
            return self._learn(samples, None, rule, self._warm_up(self._held, samples, None))
        self._network = on_device(self._network, self.device)
        return self._learn(samples, None, rule, None)

    def _warm_up(self, held: Any, samples: Any, order: np.ndarray | None) -> WarmUp:
        first = WarmUp.after(held, samples, order, self.warm_up)
        if first.held is None and first.rows.shape[0] == 1 < self.warm_up:
            raise InputError(
                f"the stream's first {self.warm_up + warm_up.LONGEST_WAIT:,} samples are all "
                "alike, so they give the network no scale; leave them out"
            )
        return first

    def _learn(
        self, samples: Any, order: np.ndarray | None, rule: RateRule, first: WarmUp | None
    ) -> Iterator[tuple[Any, Steps]]:
        pieces, done = [samples] if self._held is None else [self._held, samples], 0
        if first:
            self._start_over(first)
        self.gain_ = self.gain or self.typical_rate / self._typical_error ** POWERS[self.law]
        for piece in pieces:
            for _, chunk in chunks(piece, 1, self._origin, order):
                count = chunk.shape[0]
                law = rule.for_samples(float(self.gain_), self.n_samples_seen_, count)
                steps, rows = self._network.train(chunk, law), slice(done, done + count)
                self.n_samples_seen_ += count
                yield rows if order is None else order[rows], steps
                done += count

    def _start_over(self, first: WarmUp) -> None:
        """Make the network from the stream's first samples, or from as many as have come."""
        self._held, self._origin = first.held, warm_up.choose_origin(first.rows)
        rows = shifted(first.rows, self._origin)
        self._typical_error = warm_up.spread(rows) or 1.0
        if self._init is None:
            weights = self._first_weights(rows, np.random.default_rng(self._seed))
        else:
            weights = shifted(self._init, self._origin)
        self._network = create_network(weights, self.layout_, self.device)
        self.n_samples_seen_ = 0

    def _state(self) -> dict[str, Any]:
        plain = {name.strip("_"): getattr(self, name) for name in _SAVED + _SAVED_FOR_WARM_UP}
        return plain | {"layout": asdict(self.layout_), "network": self._network.state()}

    def _restore(self, state: dict[str, Any]) -> None:
        for name in _SAVED + _SAVED_FOR_WARM_UP:
            setattr(self, name, state[name.strip("_")])
        growth = state["layout"]["growth"]
        layout = NetworkLayout(**state["layout"] | {"growth": growth and Growth(*growth)})
        self.layout_, self.n_fields_, self.n_units_ = layout, 1, layout.units
        self._network, self.n_features_in_ = (
            restore_network(state["network"], layout),
            layout.inputs,
        )

    def _checked_init(self, layout: NetworkLayout) -> np.ndarray | None:
        return None if self.init is None else check_init(self.init, (layout.units, layout.inputs))

    def _rule(self, default_horizon: int | None) -> RateRule:
        if self.law not in POWERS:
            raise unknown("law", self.law, POWERS)
        classic = self.law == "classic"
        horizon = default_horizon if self.horizon is None else self.horizon
        if classic and horizon is None:
            raise InputError("the classic law needs horizon, the stream's length, in partial_fit")
        least, most = (0.01, 0.4) if classic else (0, 1)
        most = most if self.max_rate is None else self.max_rate
        most = parameters.number("max_rate", most, above=0, most=1)
        least = least if self.min_rate is None else self.min_rate
        return RateRule(
            law=self.law,
            min_rate=parameters.number("min_rate", least, least=0, most=most),
            max_rate=most,
            radius=self._radius(),
            horizon=parameters.whole("horizon", horizon) if classic else 0,
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
