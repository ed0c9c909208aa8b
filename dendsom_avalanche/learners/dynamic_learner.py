"""The base class of the three dynamic networks, which differ only in their topology."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche import kernels
from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.kernels.interface import Growth, Matches, Network, NetworkLayout, Steps
from dendsom_avalanche.learners import parameters, warm_up
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.laws import POWERS, LRRule
from dendsom_avalanche.learners.quantizer import Quantizer
from dendsom_avalanche.learners.samples import check_init, check_samples, chunks, subtract_origin
from dendsom_avalanche.learners.type_aliases import Index, Matrix, MatrixLike, State, Winners
from dendsom_avalanche.learners.warm_up import WarmUp

MAX_WINDOW = 10_000
_FIT_STEPS_PER_UNIT = 200  # A default gas needs half of these steps to reach its full size.
# The attribute behind each key of the saved state.
_SAVED = {
    "gain": "gain_",
    "n_samples_seen": "n_samples_seen_",
    "origin": "_origin",
    "typical_error": "_typical_error",
    "fitted_horizon": "_fitted_horizon",
    "held": "_buffer",
    "init": "_init",
    "seed": "_seed",
}


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicLearner(Quantizer):
    """Base class of Euclidean competitive networks whose learning rate depends on their error."""

    law: str = "linear"
    gain: float | None = None
    typical_rate: float = 0.1
    window: int = 50
    per_unit: bool = True
    min_rate: float | None = None
    max_rate: float | None = None
    horizon: int | None = None
    warm_up: int = 256

    layout_: NetworkLayout = field(init=False)
    gain_: float = field(init=False)
    n_samples_seen_: int = field(init=False)
    _network: Network = field(init=False)
    _fitted_horizon: int | None = field(init=False, default=None)

    def _map_shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def _radius(self) -> float:
        return 0.0

    def _growth(self) -> Growth | None:
        return None

    def _default_weights(self, rows: Matrix, rng: np.random.Generator) -> np.ndarray:
        return warm_up.resampled_means(rows, self.n_units_, rng)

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
        return self.match(X).winners

    def match(self, X: MatrixLike) -> Matches:
        """Find the two nearest units to each sample.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.

        Returns
        -------
        Matches
            A named tuple of `winners`, `runners_up` and `distances` to the winners, each of shape
            (n_samples,).
        """
        return Matches(*map(np.concatenate, zip(*(m for _, m in self._matches(X)), strict=True)))

    def trace(self, X: MatrixLike) -> Steps:
        """Train as `partial_fit` does, and return what happened at each step.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, ...)
            The samples.

        Returns
        -------
        Steps
            A named tuple of `winners`, quantization `errors` and learning `rates`, each of shape
            (n_samples,).
        """
        held = self.held
        steps = zip(*(steps for _, steps in self._steps(X, from_fit=False)), strict=True)
        return Steps(*(np.concatenate(column)[held:] for column in steps))

    @property
    def weights_(self) -> np.ndarray:
        """A copy of the prototypes, of shape (n_units, n_features). Unused units are NaN."""
        check_is_fitted(self)
        weights = self._network.weights()
        return weights if self._origin is None else weights + self._origin

    def learn_chunks(self, X: MatrixLike, *, from_fit: bool = False) -> Winners:
        return ((rows, steps.winners[:, None]) for rows, steps in self._steps(X, from_fit))

    def search_chunks(self, X: MatrixLike) -> Winners:
        return ((rows, matches.winners[:, None]) for rows, matches in self._matches(X))

    def check_settings(self, sample_shape: tuple[int, ...]) -> NetworkLayout:
        """Check the parameters against a sample shape, without allocating the model.

        Parameters
        ----------
        sample_shape : tuple of int
            The shape of one sample.

        Returns
        -------
        NetworkLayout
            The shapes that the model would have.

        Raises
        ------
        InputError
            If a parameter is invalid, or does not suit such samples.
        """
        self._lr_rule(default_horizon=1)
        kernels.resolve_device(self.device)
        parameters.thread_count(self.n_jobs)
        parameters.integer("warm_up", self.warm_up)
        parameters.number("typical_rate", self.typical_rate, above=0, high=1)
        if self.gain is not None:
            parameters.number("gain", self.gain, above=0)
        layout = NetworkLayout(
            map_shape=self._map_shape(),
            inputs=parameters.integer("the size of a sample", math.prod(sample_shape)),
            window=parameters.integer("window", self.window, high=MAX_WINDOW),
            per_unit=parameters.boolean("per_unit", self.per_unit),
            growth=self._growth(),
        )
        values_per_unit = max(layout.inputs, layout.window, layout.units if layout.growth else 0)
        check_size(f"a network of {layout.units} units", layout.units * values_per_unit)
        return layout

    def _matches(self, X: MatrixLike) -> Iterator[tuple[slice, Matches]]:
        samples = self._checked(X, self.device)
        self._network = kernels.on_device(self._network, self.device)
        threads = parameters.thread_count(self.n_jobs)
        return (
            (rows, self._network.search(chunk, threads))
            for rows, chunk in chunks(samples, 1, self._origin)
        )

    def _steps(self, X: MatrixLike, from_fit: bool) -> Iterator[tuple[Index, Steps]]:
        samples = check_samples(X, accept_sparse=True, device=self.device)
        layout, order, horizon = self.check_settings(samples.shape[1:]), None, self._fitted_horizon
        if from_fit:
            min_steps = 0 if self.horizon else _FIT_STEPS_PER_UNIT * layout.units
            order = self._epoch_order(samples.shape[0], min_steps)
            horizon = len(order)
        rule = self._lr_rule(horizon)
        if from_fit or not hasattr(self, "layout_"):
            initial = self._collect_warm_up(None, samples, order)
            self._init, self._seed = self._validate_init(layout), parameters.seed(self.random_state)
            self.__dict__.pop("_network", None)  # It may have another number of features.
            self._check_features(X, samples, reset=True)
            self._check_scale(samples, training=True, reset=True)
            self.layout_, self.n_fields_, self.n_units_ = layout, 1, layout.units
            self._fitted_horizon, self._buffer = horizon, None
            return self._learn(samples, order, rule, initial)
        self._check_features(X, samples, reset=False)
        self._check_scale(samples, training=True)
        if layout != self.layout_:
            raise InputError("the network has changed since training began; call fit")
        if self.held:
            initial = self._collect_warm_up(self._buffer, samples, None)
            return self._learn(samples, None, rule, initial)
        self._network = kernels.on_device(self._network, self.device)
        return self._learn(samples, None, rule, None)

    def _collect_warm_up(self, buffer: Matrix, samples: Matrix, order: np.ndarray | None) -> WarmUp:
        initial = WarmUp.collect(buffer, samples, order, self.warm_up)
        if initial.buffer is None and initial.rows.shape[0] == 1 < self.warm_up:
            raise InputError(
                f"the stream's first {self.warm_up + warm_up.MAX_EXTENSION:,} samples are all "
                "equal, so the scale of the data cannot be estimated; leave them out"
            )
        return initial

    def _learn(
        self, samples: Matrix, order: np.ndarray | None, rule: LRRule, initial: WarmUp | None
    ) -> Iterator[tuple[Index, Steps]]:
        batches = [samples] if self._buffer is None else [self._buffer, samples]
        if initial:
            self._initialise(initial)
        self.gain_ = self.gain or self.typical_rate / self._typical_error ** POWERS[self.law]
        for rows, chunk in self._training_chunks(batches, order):
            law = rule.for_samples(float(self.gain_), self.n_samples_seen_, chunk.shape[0])
            steps = self._network.train(chunk, law)
            self.n_samples_seen_ += chunk.shape[0]
            yield rows, steps

    def _initialise(self, initial: WarmUp) -> None:
        """Create the network from the warm-up samples that have arrived so far."""
        self._buffer, self._origin = initial.buffer, warm_up.choose_origin(initial.rows)
        rows = subtract_origin(initial.rows, self._origin)
        self._typical_error = warm_up.rms_deviation(rows) or 1.0
        if self._init is None:
            weights = self._default_weights(rows, np.random.default_rng(self._seed))
        else:
            weights = subtract_origin(self._init, self._origin)
        self._network = kernels.create_network(weights, self.layout_, self.device)
        self.n_samples_seen_ = 0

    def _state(self) -> State:
        attributes = {key: getattr(self, name) for key, name in _SAVED.items()}
        return attributes | {"layout": asdict(self.layout_), "network": self._network.state()}

    def _restore(self, state: State) -> None:
        for key, name in _SAVED.items():
            setattr(self, name, state[key])
        growth = state["layout"]["growth"]
        layout = NetworkLayout(**state["layout"] | {"growth": growth and Growth(*growth)})
        self.layout_, self.n_fields_, self.n_units_ = layout, 1, layout.units
        self._network = kernels.restore_network(state["network"], layout)
        self.n_features_in_ = layout.inputs

    def _validate_init(self, layout: NetworkLayout) -> np.ndarray | None:
        return None if self.init is None else check_init(self.init, (layout.units, layout.inputs))

    def _lr_rule(self, default_horizon: int | None) -> LRRule:
        if self.law not in POWERS:
            raise unknown("law", self.law, POWERS)
        classic = self.law == "classic"
        horizon = default_horizon if self.horizon is None else self.horizon
        if classic and horizon is None:
            raise InputError("the classic law needs horizon, the stream's length, in partial_fit")
        low, high = (0.01, 0.4) if classic else (0, 1)
        min_rate = low if self.min_rate is None else self.min_rate
        max_rate = high if self.max_rate is None else self.max_rate
        max_rate = parameters.number("max_rate", max_rate, above=0, high=1)
        return LRRule(
            law=self.law,
            min_rate=parameters.number("min_rate", min_rate, low=0, high=max_rate),
            max_rate=max_rate,
            radius=self._radius(),
            horizon=parameters.integer("horizon", horizon) if classic else 0,
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_network")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
