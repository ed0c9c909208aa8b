"""Streaming linear discriminant analysis, and the base classes of the closed-form classifiers."""

import math
from collections.abc import Hashable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import Array, device_namespace, resolve_device
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.classifier import (
    StreamClassifier,
    by_task,
    check_known_tasks,
    check_tasks,
)
from dendsom_avalanche.learners.discriminant import Discriminant, Shrinkage, origin_of
from dendsom_avalanche.learners.samples import as_float, check_samples, take
from dendsom_avalanche.learners.type_aliases import MatrixLike, State

MAX_FEATURES = 40_000
_CHUNK_SAMPLES = 1024


class DiscriminantClassifier(StreamClassifier):
    """Base class that fits one Gaussian to each (task, label) pair, which is called a group."""

    device: str
    _groups: dict[tuple[int | None, Hashable], int]  # The index of each (task, label).

    @property
    def tasks_(self) -> list[int | None]:
        """The tasks seen in training. None stands for samples without a task."""
        return list(dict.fromkeys(task for task, _ in self._groups))

    def _validate(self, X: MatrixLike, reset: bool) -> Array:
        """Return X as an array. Unless `reset`, check that it suits the fitted model."""
        raise NotImplementedError

    def _group_scores(self, rows: Array) -> np.ndarray:
        raise NotImplementedError

    def _encode_groups(self, labels: np.ndarray, tasks: np.ndarray) -> np.ndarray:
        """Return the group of each sample, adding the groups that are new."""
        groups = np.empty(len(labels), int)
        for task, selected in by_task(tasks):
            present, inverse = np.unique(labels[selected], return_inverse=True)
            known = self._groups
            indices = [known.setdefault((task, label), len(known)) for label in present.tolist()]
            groups[selected] = np.array(indices)[inverse]
        return groups

    def _relabel(self, classes: np.ndarray) -> None:
        labels = classes.tolist()
        self._groups = {(task, labels[y]): group for (task, y), group in self._groups.items()}

    def _scores(self, X: MatrixLike, task: ArrayLike | None) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        samples = self._validate(X, reset=False)
        self._check_scale(samples, training=False)
        tasks = check_tasks(task, X)
        check_known_tasks(tasks, self.tasks_)
        columns = np.searchsorted(self.classes_, np.array([label for _, label in self._groups]))
        for rows, chunk in self._chunks(samples):
            by_group = self._group_scores(chunk)
            scores = np.full((len(by_group), len(self.classes_)), -np.inf)
            for task_id, selected in by_task(tasks[rows]):
                for (group_task, _), group in self._groups.items():
                    if task_id in (None, group_task):
                        cell = selected, columns[group]
                        scores[cell] = np.logaddexp(scores[cell], by_group[selected, group])
            yield scores

    def _chunks(
        self, samples: Array, order: np.ndarray | None = None
    ) -> Iterator[tuple[slice, Array]]:
        """Yield each chunk's position and its samples, as flat float32 rows on the device."""
        xp = device_namespace(self.device)
        for start in range(0, samples.shape[0], _CHUNK_SAMPLES):
            rows = slice(start, start + _CHUNK_SAMPLES)
            chunk = as_float(xp.asarray(take(samples, rows, order)), np.float32)
            yield rows, chunk.reshape(chunk.shape[0], -1)

    def _state(self) -> State:
        return {"classes": self.classes_, "groups": list(self._groups)}

    def _restore(self, state: State) -> None:
        self.classes_ = state["classes"]
        self._groups = {group: index for index, group in enumerate(state["groups"])}


class MomentClassifier(DiscriminantClassifier):
    """Base class that keeps running sums of a fixed function of the samples."""

    _sums_type: Any = Discriminant
    _frozen: tuple[str, ...] = ()  # The parameters of that function.

    def check_settings(self, sample_shape: tuple[int, ...], n_classes: int = 1) -> None:
        """Check the parameters against a sample shape, without allocating the model.

        Parameters
        ----------
        sample_shape : tuple of int
            The shape of one sample.
        n_classes : int, default=1
            The number of classes that must fit.

        Raises
        ------
        InputError
            If a parameter is invalid, a sample is empty, or the model would be too large.
        """
        if not (inputs := math.prod(sample_shape)):
            raise InputError("a sample has 0 values")
        self._check_parameters(inputs)
        self._check_groups(n_classes, inputs)
        resolve_device(self.device)

    def _check_parameters(self, inputs: int) -> None:
        raise NotImplementedError

    def _check_groups(self, n_groups: int, inputs: int) -> None:
        """Raise if the model would be too large with so many groups."""

    def _transform(self, rows: Array) -> Array:
        return rows

    def _start(self, rows: Array) -> None:
        self._sums = self._sums_type(origin_of(self._transform(rows)))

    def _update(self, rows: Array, groups: np.ndarray) -> None:
        self._sums.update(self._transform(rows), groups)

    def _learn(
        self, X: MatrixLike, y: np.ndarray, tasks: np.ndarray, classes: np.ndarray, from_fit: bool
    ) -> None:
        reset = from_fit or not hasattr(self, "classes_")
        samples = self._validate(X, reset)
        self._check_groups(len(classes), self.n_features_in_)
        self._check_scale(samples, training=True, reset=reset)
        if reset:
            self._start(next(self._chunks(samples))[1])
            self._groups, self._trained_with = {}, self._frozen_values()
        self.classes_, groups = classes, self._encode_groups(y, tasks)
        for rows, chunk in self._chunks(samples):
            self._update(chunk, groups[rows])

    def _validate(self, X: MatrixLike, reset: bool) -> Array:
        samples = check_samples(X, accept_sparse=False, device=self.device)
        self.check_settings(samples.shape[1:])
        for name, value in {} if reset else self._trained_with.items():
            if getattr(self, name) != value:
                raise InputError(f"it was trained with {name}={value}; to change that, call fit")
        self._check_features(X, samples, reset)
        return samples

    def _frozen_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._frozen}

    def _sums_state(self) -> State:
        return self._sums.state()

    def _restore_sums(self, state: State) -> None:
        self._sums = self._sums_type.from_state(state)

    def _state(self) -> State:
        own = {"inputs": self.n_features_in_, "trained_with": self._trained_with}
        return super()._state() | own | self._sums_state()

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._restore_sums(state)
        self.n_features_in_, self._trained_with = state["inputs"], state["trained_with"]


class StreamingLDA(MomentClassifier):
    """Linear discriminant analysis with equal priors, from running sums.

    The model depends on the order and batching of the stream only through rounding. Samples are
    rows or images, which are flattened. uint8 input is divided by 255. With f features the state
    takes about 4.25 f^2 bytes, and the first prediction after training needs up to 8 f^2 more.

    Parameters
    ----------
    shrinkage : float or "oas", default=0.01
        A float s in (0, 1] replaces the pooled within-class covariance C by (1 - s) C + s I [1]_.
        "oas" is oracle approximating shrinkage [2]_, as in `sklearn.covariance.OAS`. It can be
        changed after training. Shrinkage that is smaller than the rounding error of a feature's
        variance is raised to that error.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where to compute. A fitted model moves when this is changed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels seen so far, sorted.
    tasks_ : list of int or None
        The tasks seen in training. None stands for samples without a task.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] Hayes and Kanan, 2020.
    .. [2] Chen et al., 2010.

    Examples
    --------
    >>> model = StreamingLDA().partial_fit([[0.0], [1.0]], ["low", "low"])
    >>> model.partial_fit([[8.0], [9.0]], ["high", "high"]).predict([[2.0], [7.0]]).tolist()
    ['low', 'high']
    """

    def __init__(self, *, shrinkage: float | Literal["oas"] = 0.01, device: str = "cpu") -> None:
        self.shrinkage = shrinkage
        self.device = device

    def _check_parameters(self, inputs: int) -> None:
        if inputs > MAX_FEATURES:
            raise InputError(
                f"a sample has {inputs:,} values, and the covariance allows {MAX_FEATURES:,}"
            )
        check_shrinkage(self.shrinkage)

    def _group_scores(self, rows: Array) -> np.ndarray:
        return self._sums.scores(rows, Shrinkage(self.shrinkage))


def check_shrinkage(shrinkage: object) -> None:
    if not isinstance(shrinkage, str):
        parameters.number("shrinkage", shrinkage, above=0, high=1)
    elif shrinkage != "oas":
        raise InputError(f"shrinkage must be a number or 'oas', not {shrinkage!r}")
