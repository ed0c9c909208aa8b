"""The three networks of Fernández-Rodríguez et al. (2023), with dynamic learning rates."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import to_host
from dendsom_avalanche.kernels.interface import Growth, NetworkLayout
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.dynamic_learner import DynamicLearner
from dendsom_avalanche.learners.prototypes import GridMixin
from dendsom_avalanche.learners.samples import check_init
from dendsom_avalanche.learners.type_aliases import Matrix, Size2D


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicCompetitive(DynamicLearner):
    """Competitive learning with a learning rate that depends on the recent errors [1]_.

    Each sample moves its nearest unit (the winner) towards it. Its quantization error is its
    distance from the winner, and c is the median of the latest errors. Input is any array or a
    sparse matrix. uint8 input is divided by 255.

    Parameters
    ----------
    n_units : int, default=25
        The number of prototypes.
    law : {"linear", "quadratic", "inverse", "constant", "classic"}, default="linear"
        The learning rate is K c, K c^2, K / c or K. Under "classic" it falls linearly from
        `max_rate` for half of the horizon, and then is `min_rate`.
    gain : float, default=None
        K. None derives it from `typical_rate` and the scale of the data.
    typical_rate : float, default=0.1
        With the default gain, the learning rate when c equals the root mean square distance of
        the warm-up samples from their mean.
    window : int, default=50
        The number of errors that the median covers.
    per_unit : bool, default=True
        Whether each unit has its own window of errors.
    min_rate, max_rate : float, default=None
        The bounds of the learning rate. None means 0 and 1, or 0.01 and 0.4 for "classic".
    horizon : int, default=None
        The length of the stream, for "classic". `fit` infers it, and `partial_fit` needs it.
    warm_up : int, default=256
        The number of samples that determine the initial weights, the default gain and the
        centring. Until all have arrived they are buffered, and each call retrains on them. If
        half of them repeat the previous sample, repeats are not counted.
    shuffle : bool, default=True
        Whether `fit` shuffles the samples. `partial_fit` never does.
    epochs : int, default=None
        The passes that `fit` makes. None means enough for 200 steps per unit, or one if
        `horizon` is given.
    init : array-like of shape (n_units, n_features), default=None
        The initial weights. None means bootstrap means of the warm-up samples.
    random_state : int, RandomState or None, default=None
        Seeds the default initial weights and the shuffling.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where to compute. A fitted model moves when this is changed.
    n_jobs : int, default=None
        The threads for prediction. None means all cores. The result does not depend on it.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        A copy of the prototypes.
    gain_ : float
        The gain in use.
    n_samples_seen_ : int
        The number of training steps so far.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] Fernández-Rodríguez et al., Integrated Computer-Aided Engineering 30, 2023.

    Examples
    --------
    >>> model = DynamicCompetitive(n_units=2, init=[[0.0], [9.0]], gain=0.125)
    >>> model.trace([[4.0], [0.0]]).rates.tolist()  # The errors are 4 and then 2.
    [0.5, 0.375]
    """

    n_units: int = 25

    def _map_shape(self) -> tuple[int, int]:
        return 1, parameters.integer("n_units", self.n_units)


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicSOM(GridMixin, DynamicLearner):
    """A self-organising map whose radius is proportional to its dynamic learning rate [1]_.

    At `max_rate` the radius is (rows + columns) / 8. Besides `map_shape`, it takes all parameters
    of `DynamicCompetitive` but `n_units`, with the same defaults.

    Parameters
    ----------
    map_shape : int or (int, int), default=(5, 5)
        The rows and columns of the map. Units are numbered row by row.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        A copy of the prototypes.
    positions_ : ndarray of shape (n_units, 2)
        The row and column of each unit.
    gain_ : float
        The gain in use.
    n_samples_seen_ : int
        The number of training steps so far.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] Fernández-Rodríguez et al., Integrated Computer-Aided Engineering 30, 2023.
    """

    map_shape: Size2D = (5, 5)

    @property
    def positions_(self) -> np.ndarray:
        """Each unit's row and column."""
        return np.indices(self.layout_.map_shape).reshape(2, -1).T

    def _map_shape(self) -> tuple[int, int]:
        return parameters.pair("map_shape", self.map_shape)

    def _radius(self) -> float:
        return sum(self._map_shape()) / 8


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicGNG(DynamicLearner):
    """A growing neural gas with a dynamic learning rate [1]_.

    It starts with two units, placed on warm-up samples, and learns a graph between its units.
    Besides the parameters below, it takes those of `DynamicCompetitive`, with the same defaults.

    Parameters
    ----------
    n_units : int, default=25
        The maximum number of units.
    insert_every : int, default=100
        The number of samples between insertions, while there are fewer than `n_units` units.
    max_age : int, default=50
        An edge is removed once its units have won this often without renewing it.
    split_factor : float, default=0.5
        An insertion multiplies the accumulated errors of the two parent units by this.
    error_decay : float, default=0.995
        Every step multiplies all accumulated errors by this.
    neighbour_ratio : float, default=0.03
        The learning rate of the winner's neighbours, as a fraction of the winner's.
    init : array-like of shape (n_units, n_features), default=None
        The initial weights, with NaN rows for unused units. The others start joined in a chain.

    Attributes
    ----------
    weights_ : ndarray of shape (n_units, n_features)
        A copy of the prototypes. Unused units are NaN.
    edges_ : ndarray of shape (n_units, n_units)
        The remaining lifetime of each edge, or 0 where there is none.
    errors_ : ndarray of shape (n_units,)
        The accumulated error of each unit.
    gain_ : float
        The gain in use.
    n_samples_seen_ : int
        The number of training steps so far.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] Fernández-Rodríguez et al., Integrated Computer-Aided Engineering 30, 2023.
    """

    n_units: int = 25
    insert_every: int = 100
    max_age: int = 50
    split_factor: float = 0.5
    error_decay: float = 0.995
    neighbour_ratio: float = 0.03

    @property
    def edges_(self) -> np.ndarray:
        """The remaining lifetime of the edge between each pair of units, or 0 if there is none."""
        check_is_fitted(self)
        return self._network.graph()[0]

    @property
    def errors_(self) -> np.ndarray:
        """Each unit's accumulated error."""
        check_is_fitted(self)
        return self._network.graph()[1]

    def are_neighbours(self, units: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return whether units are joined by an edge.

        Parameters
        ----------
        units, others : ndarray of int
            Unit indices, which are broadcast against each other.

        Returns
        -------
        ndarray of bool
        """
        return self.edges_[units, others] > 0

    def _map_shape(self) -> tuple[int, int]:
        return 1, parameters.integer("n_units", self.n_units, low=2)

    def _growth(self) -> Growth:
        fractions = ("split_factor", "error_decay", "neighbour_ratio")
        return Growth(
            parameters.integer("insert_every", self.insert_every),
            parameters.integer("max_age", self.max_age, high=2**31 - 1),
            *(parameters.number(name, getattr(self, name), low=0, high=1) for name in fractions),
        )

    def _default_weights(self, rows: Matrix, rng: np.random.Generator) -> np.ndarray:
        weights = np.full((self.n_units_, rows.shape[1]), np.nan, np.float32)
        weights[:2] = rows[rng.integers(rows.shape[0], size=2)].toarray()
        return weights

    def _validate_init(self, layout: NetworkLayout) -> np.ndarray | None:
        if self.init is None:
            return None
        init = np.asarray(to_host(self.init))
        unused = np.isnan(init).all(axis=-1, keepdims=True)
        weights = check_init(np.where(unused, 0, init), (layout.units, layout.inputs))
        if (~unused).sum() < 2:
            raise InputError("init needs at least two units that are not NaN")
        return np.where(unused, np.nan, weights)
