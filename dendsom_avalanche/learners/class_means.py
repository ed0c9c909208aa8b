"""Classifiers by the distance to each class's mean: plain, and in the class's own covariance."""

from typing import Literal

import numpy as np

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import Array, namespace, to_host
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.discriminant import ClassSums, Discriminant, origin_of
from dendsom_avalanche.learners.estimator import check_size
from dendsom_avalanche.learners.lda import MomentClassifier
from dendsom_avalanche.learners.samples import unit_rows
from dendsom_avalanche.learners.type_aliases import State


class NearestClassMean(MomentClassifier):
    """Predicts the class whose mean is nearest. The state is one sum for each class.

    Parameters
    ----------
    metric : {"cosine", "euclidean"}, default="cosine"
        Scores are cosines, or minus half the squared distance up to a constant. It can be changed
        after training.
    device : {"cpu", "cuda", "auto"}, default="cpu"

    Attributes
    ----------
    classes_, tasks_, n_features_in_
        As in `StreamingLDA`.

    Examples
    --------
    >>> model = NearestClassMean().partial_fit([[1.0, 0.0], [0.0, 9.0]], ["east", "north"])
    >>> model.predict([[1.0, 2.0]]).tolist()
    ['north']
    """

    _sums_type = ClassSums

    def __init__(
        self, *, metric: Literal["cosine", "euclidean"] = "cosine", device: str = "cpu"
    ) -> None:
        self.metric = metric
        self.device = device

    def _check_parameters(self, inputs: int) -> None:
        if self.metric not in ("cosine", "euclidean"):
            raise InputError(f"metric must be 'cosine' or 'euclidean', not {self.metric!r}")

    def _group_scores(self, rows: Array) -> np.ndarray:
        xp, origin, means = namespace(rows), self._sums.origin, self._sums.centred_means
        if self.metric == "cosine":
            return to_host(unit_rows(rows) @ xp.asarray(unit_rows(means + origin).T))
        products = (rows - xp.asarray(origin)) @ xp.asarray(means.T)
        return to_host(products) - (means**2).sum(axis=1) / 2


class FeCAM(MomentClassifier):
    """Predicts the class that is nearest by the Mahalanobis distance of its own correlations.

    Each value x becomes sign(x) |x|^power. To a class's covariance, `shrinkage` times the mean of
    its diagonal is added on the diagonal, and as much of the mean of the rest elsewhere. It is then
    scaled to a unit diagonal [1]_. With f features, each class takes 4.25 f^2 bytes, and 4 f^2 more
    while it predicts. Classes times f^2 may be at most 2^28.

    Parameters
    ----------
    power : float, default=0.5
        Of Tukey's transformation, in (0, 1]. It must not change during training.
    shrinkage : float, default=1.0
        It can be changed after training.
    device : {"cpu", "cuda", "auto"}, default="cpu"

    Attributes
    ----------
    classes_, tasks_, n_features_in_
        As in `StreamingLDA`.

    References
    ----------
    .. [1] Goswami et al., 2023.
    """

    _frozen = ("power",)
    _by_group: dict[int, Discriminant]

    def __init__(self, *, power: float = 0.5, shrinkage: float = 1.0, device: str = "cpu") -> None:
        self.power = power
        self.shrinkage = shrinkage
        self.device = device

    def _check_parameters(self, inputs: int) -> None:
        parameters.number("power", self.power, above=0, high=1)
        parameters.number("shrinkage", self.shrinkage, above=0)

    def _check_groups(self, n_groups: int, inputs: int) -> None:
        check_size("a covariance for each class", n_groups * inputs**2)

    def _transform(self, rows: Array) -> Array:
        xp = namespace(rows)
        return xp.copysign(abs(rows) ** np.float32(self.power), rows)

    def _start(self, rows: Array) -> None:
        self._by_group = {}

    def _update(self, rows: Array, groups: np.ndarray) -> None:
        features, xp = self._transform(rows), namespace(rows)
        for group in np.unique(groups).tolist():
            members = features[xp.asarray(np.flatnonzero(groups == group))]
            if group not in self._by_group:
                self._by_group[group] = Discriminant(origin_of(members))
            self._by_group[group].update(members, np.zeros(members.shape[0], int))

    def _group_scores(self, rows: Array) -> np.ndarray:
        features = self._transform(rows)
        sums = (self._by_group[group] for group in range(len(self._by_group)))
        return -np.column_stack([each.mahalanobis(features, self.shrinkage) for each in sums]) / 2

    def _sums_state(self) -> State:
        return {"by_group": [self._by_group[group].state() for group in range(len(self._groups))]}

    def _restore_sums(self, state: State) -> None:
        self._by_group = dict(enumerate(map(Discriminant.from_state, state["by_group"])))
