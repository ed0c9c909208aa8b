"""The three networks of Fernández-Rodríguez et al. (2023), with dynamic learning rates."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import to_host
from dendsom_avalanche.kernels.interface import Growth, NetworkLayout
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.dynamic_learner import DynamicLearner
from dendsom_avalanche.learners.samples import check_init


class DynamicCompetitive(DynamicLearner):
    """Each sample pulls its nearest unit, at a rate that follows the recent errors.

    An error is a sample's distance from its winner, and c is the median of the latest ones. Input
    is any array or a sparse matrix. uint8 is read as pixels over 255.

    Parameters
    ----------
    n_units : the number of prototypes.
    law : the rate is K c ("linear"), K c^2 ("quadratic"), K / c ("inverse") or K ("constant").
        Under "classic" it falls from `max_rate` for half the horizon, and then is `min_rate`.
    gain : K. By default, whatever gives `typical_rate` on data of this scale; see `gain_`.
    typical_rate : the rate at an error as large as the spread of the warm-up samples.
    window : how many errors the median covers.
    per_unit : whether each unit has a window of its own.
    min_rate, max_rate : limits of the rate; by default 0 and 1, or 0.01 and 0.4 for "classic".
    horizon : the stream's length, for "classic". `fit` infers it; `partial_fit` needs it.
    warm_up : the first weights, the default gain and the origin come from this many samples.
        Until they have all come they are kept, and each call learns them again from the start.
        If most repeat the sample before, only the others count.
    shuffle : whether `fit` takes the samples in a random order. `partial_fit` never does.
    epochs : the passes of `fit`; by default enough for 200 steps a unit, or one with a `horizon`.
    init : starting weights in the shape of `weights_`; by default, means of warm-up samples.
    random_state : seeds the default starting weights and the order in `fit`.
    device : "cpu", "cuda" or "auto". A trained model moves when this is changed.
    n_jobs : threads for prediction; by default all. The result does not depend on it.

    Examples
    --------
    >>> model = DynamicCompetitive(n_units=2, init=[[0.0], [9.0]], gain=0.125)
    >>> model.trace([[4.0], [0.0]]).rates.tolist()  # The errors are 4 and then 2.
    [0.5, 0.375]
    """

    n_units: int

    def __init__(
        self,
        *,
        n_units: int = 25,
        law: str = "linear",
        gain: float | None = None,
        typical_rate: float = 0.1,
        window: int = 50,
        per_unit: bool = True,
        min_rate: float | None = None,
        max_rate: float | None = None,
        horizon: int | None = None,
        warm_up: int = 256,
        shuffle: bool = True,
        epochs: int | None = None,
        init: Any = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _map_shape(self) -> tuple[int, int]:
        return 1, parameters.whole("n_units", self.n_units)


class DynamicSOM(DynamicLearner):
    """A self-organising map whose radius shrinks and grows with its dynamic rate.

    At `max_rate` the radius is (rows + columns) / 8. The parameters are those of
    `DynamicCompetitive`, with `map_shape` for `n_units`. Units count row by row.
    """

    map_shape: Any

    def __init__(
        self,
        *,
        map_shape: int | tuple[int, int] = (5, 5),
        law: str = "linear",
        gain: float | None = None,
        typical_rate: float = 0.1,
        window: int = 50,
        per_unit: bool = True,
        min_rate: float | None = None,
        max_rate: float | None = None,
        horizon: int | None = None,
        warm_up: int = 256,
        shuffle: bool = True,
        epochs: int | None = None,
        init: Any = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def positions_(self) -> np.ndarray:
        """Each unit's row and column."""
        return np.indices(self.layout_.map_shape).reshape(2, -1).T

    def are_neighbours(self, units: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether units lie side by side on the grid. Diagonals do not count."""
        check_is_fitted(self)
        positions = self.positions_
        return abs(positions[units] - positions[others]).sum(axis=-1) == 1

    def _map_shape(self) -> tuple[int, int]:
        return parameters.pair("map_shape", self.map_shape)

    def _radius(self) -> float:
        return sum(self._map_shape()) / 8


class DynamicGNG(DynamicLearner):
    """A growing neural gas with a dynamic rate. It starts from two samples, and learns its graph.

    Parameters
    ----------
    n_units : the most units that it may have.
    insert_every : samples between insertions, which happen while a slot is empty.
    max_age : an edge goes after its units have won this often without renewing it.
    split_factor : an insertion multiplies the errors of the two parents by this.
    error_decay : every step multiplies all accumulated errors by this.
    neighbour_ratio : the rate of the winner's neighbours, over its own.
    init : as `weights_`, with NaN rows for empty slots. The other units start joined in a chain.

    The others are those of `DynamicCompetitive`.
    """

    n_units: int
    insert_every: int
    max_age: int
    split_factor: float
    error_decay: float
    neighbour_ratio: float

    def __init__(
        self,
        *,
        n_units: int = 25,
        law: str = "linear",
        gain: float | None = None,
        typical_rate: float = 0.1,
        window: int = 50,
        per_unit: bool = True,
        min_rate: float | None = None,
        max_rate: float | None = None,
        horizon: int | None = None,
        insert_every: int = 100,
        max_age: int = 50,
        split_factor: float = 0.5,
        error_decay: float = 0.995,
        neighbour_ratio: float = 0.03,
        warm_up: int = 256,
        shuffle: bool = True,
        epochs: int | None = None,
        init: Any = None,
        random_state: Any = None,
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def edges_(self) -> np.ndarray:
        """The remaining life of the edge between each two units; 0 is no edge."""
        check_is_fitted(self)
        return self._network.graph()[0]

    @property
    def errors_(self) -> np.ndarray:
        """Each unit's accumulated error."""
        check_is_fitted(self)
        return self._network.graph()[1]

    def are_neighbours(self, units: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Whether units are joined by an edge."""
        return self.edges_[units, others] > 0

    def _map_shape(self) -> tuple[int, int]:
        return 1, parameters.whole("n_units", self.n_units, least=2)

    def _growth(self) -> Growth:
        shares = ("split_factor", "error_decay", "neighbour_ratio")
        return Growth(
            parameters.whole("insert_every", self.insert_every),
            parameters.whole("max_age", self.max_age, most=2**31 - 1),
            *(parameters.number(name, getattr(self, name), least=0, most=1) for name in shares),
        )

    def _first_weights(self, rows: Any, random: np.random.Generator) -> np.ndarray:
        weights = np.full((self.n_units_, rows.shape[1]), np.nan, np.float32)
        weights[:2] = rows[random.integers(rows.shape[0], size=2)].toarray()
        return weights

    def _checked_init(self, layout: NetworkLayout) -> np.ndarray | None:
        if self.init is None:
            return None
        init = np.asarray(to_host(self.init))
        empty = np.isnan(init).all(axis=-1, keepdims=True)
        weights = check_init(np.where(empty, 0, init), (layout.units, layout.inputs))
        if (~empty).sum() < 2:
            raise InputError("init needs at least two units that are not NaN")
        return np.where(empty, np.nan, weights)
