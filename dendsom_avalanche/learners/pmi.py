"""Classification by the pointwise mutual information (PMI) of winning units and classes."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.classifier import (
    StreamClassifier,
    by_task,
    check_known_tasks,
    check_tasks,
)
from dendsom_avalanche.learners.hit_matrix import HitMatrix
from dendsom_avalanche.learners.quantizer import Quantizer
from dendsom_avalanche.learners.som import DendSOM
from dendsom_avalanche.learners.type_aliases import MatrixLike, State

MAX_COUNTS = 1 << 29


class PMIClassifier(StreamClassifier):
    """Classify by the pointwise mutual information of a quantizer's winners and the classes.

    While the quantizer trains, a hit matrix for each task counts how often each unit wins for each
    class [1]_. No samples are stored beyond the quantizer's warm-up. The probabilities are those
    of naive Bayes.

    Parameters
    ----------
    quantizer : estimator, default=None
        A `SOM`, `DendSOM`, `RSOM` or dynamic network. None means `DendSOM()`. It is cloned, and
        later changes to its parameters apply from the next call.
    smoothing : float, default=0.01
        A pseudo-count added to every cell. With 0, as in the thesis, one zero count excludes a
        class. If all classes are excluded, the first is predicted.

    Attributes
    ----------
    quantizer_ : estimator
        The fitted quantizer.
    hits_ : dict of HitMatrix
        The counts of each task, under the key None for samples without a task.
    classes_ : ndarray of shape (n_classes,)
        The labels seen so far, sorted.
    tasks_ : list of int or None
        The tasks seen in training. None stands for samples without a task.
    n_features_in_ : int
        The number of values in a sample.

    References
    ----------
    .. [1] K. Pinitas, "Dendritic Application to Machine Learning", thesis.
    .. [2] Pinitas, Chavlis and Poirazi, arXiv:2110.13611.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> images, labels = digits.images / 16, digits.target
    >>> model = PMIClassifier(DendSOM(patch_size=4, stride=1, time_constant=50, random_state=0))
    >>> model.partial_fit(images[:1500], labels[:1500]).predict(images[-3:]).tolist()
    [8, 9, 8]
    """

    quantizer_: Quantizer
    hits_: dict[int | None, HitMatrix]
    _buffer: tuple[np.ndarray, np.ndarray]  # Labels and tasks of the quantizer's warm-up buffer.

    def __init__(self, quantizer: Quantizer | None = None, *, smoothing: float = 0.01) -> None:
        self.quantizer = quantizer
        self.smoothing = smoothing

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of the default quantizer.

        Parameters
        ----------
        **params : dict
            The new values. The quantizer's have the prefix `quantizer__`.

        Returns
        -------
        self
        """
        if self.quantizer is None and any(name.startswith("quantizer__") for name in params):
            params = {"quantizer": self._base_quantizer()} | params
        return super().set_params(**params)

    def pmi(self, X: MatrixLike, task: ArrayLike | None = None) -> np.ndarray:
        """Return the PMI of each class, summed over the receptive fields.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        task : int or array-like of shape (n_samples,), default=None
            The task of all samples, or of each.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            -inf for a class that has a zero count or is not in the task.
        """
        return np.concatenate([scores for scores, _ in self._pmi(self._preprocess(X), task)])

    def _learn(
        self, X: MatrixLike, y: np.ndarray, tasks: np.ndarray, classes: np.ndarray, from_fit: bool
    ) -> None:
        parameters.number("smoothing", self.smoothing, low=0)
        reset = from_fit or not hasattr(self, "quantizer_")
        quantizer = clone(self._base_quantizer()) if reset else self._fitted_quantizer()
        chunks = quantizer.learn_chunks(X, from_fit=from_fit)
        shape = quantizer.n_fields_, quantizer.n_units_
        if shape[0] * shape[1] * len(classes) > MAX_COUNTS:
            raise InputError(
                f"{shape[0]} fields x {shape[1]} units x {len(classes)} classes is beyond "
                f"the hit matrix's limit of {MAX_COUNTS:,} counts"
            )

        self.quantizer_, self.classes_ = quantizer, classes
        if reset:
            self.hits_ = {}
        if n_buffered := quantizer.held:
            y, tasks = map(np.concatenate, zip(self._buffer, (y, tasks), strict=True))
        fit_order: list[int] = []  # If `fit` ends during the warm-up, the order of the buffer.
        for rows, winners in chunks:
            if n_buffered and isinstance(rows, slice) and rows.start == 0:
                self.hits_ = {}  # The buffer is being replayed, so it is counted again.
            for task_id, selected in by_task(tasks[rows]):
                if task_id not in self.hits_:
                    self.hits_[task_id] = HitMatrix(*shape, y.dtype)
                self.hits_[task_id].count(winners[selected], y[rows][selected])
            if from_fit and quantizer.held:
                fit_order.extend(np.r_[rows])
        buffered = fit_order or slice(quantizer.held)
        self._buffer = y[buffered].copy(), tasks[buffered].copy()

    def _relabel(self, classes: np.ndarray) -> None:
        self._buffer = classes[self._buffer[0]], self._buffer[1]
        for hits in self.hits_.values():
            hits.classes = classes[hits.classes]

    def _scores(self, X: MatrixLike, task: ArrayLike | None) -> Iterator[np.ndarray]:
        return (_tie_if_all_excluded(*chunk) for chunk in self._pmi(X, task))

    def _pmi(
        self, X: MatrixLike, task: ArrayLike | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each chunk's PMI, and a mask of the classes in each sample's task."""
        check_is_fitted(self)
        smoothing = parameters.number("smoothing", self.smoothing, low=0)
        chunks = self._fitted_quantizer().search_chunks(X)
        tasks = check_tasks(task, X)
        check_known_tasks(tasks, self.tasks_)
        merged = self._merged_hits() if task is None else None
        for rows, winners in chunks:
            scores = np.full((len(winners), len(self.classes_)), -np.inf)
            candidates = np.zeros(scores.shape, bool)
            for task_id, selected in by_task(tasks[rows]):
                hits = merged or self.hits_[task_id]
                columns = np.searchsorted(self.classes_, hits.classes)
                cells = np.ix_(np.arange(len(winners))[selected], columns)
                scores[cells], candidates[cells] = hits.pmi(winners[selected], smoothing), True
            yield scores, candidates

    def _state(self) -> State:
        return {
            "quantizer": self.quantizer_,
            "classes": self.classes_,
            "hits": [(task, hits.classes, hits.counts) for task, hits in self.hits_.items()],
            "held": self._buffer,
        }

    def _restore(self, state: State) -> None:
        self.quantizer_, self.classes_ = state["quantizer"], state["classes"]
        self._buffer, self.hits_ = state["held"], {}
        shape = self.quantizer_.n_fields_, self.quantizer_.n_units_
        for task, classes, counts in state["hits"]:
            hits = self.hits_[task] = HitMatrix(*shape, classes.dtype)
            hits.classes, hits.counts = classes, counts.reshape(*shape, len(classes))

    def _merged_hits(self) -> HitMatrix:
        if len(self.hits_) == 1:
            return next(iter(self.hits_.values()))
        merged = HitMatrix(self.quantizer_.n_fields_, self.quantizer_.n_units_, self.classes_.dtype)
        for hits in self.hits_.values():
            merged.merge(hits)
        return merged

    def _fitted_quantizer(self) -> Quantizer:
        """Return `quantizer_`, updated with the current parameters of `quantizer`."""
        base = self._base_quantizer()
        if type(base) is not type(self.quantizer_):
            raise InputError("the kind of quantizer has changed since training began; call fit")
        # `vars`, because `get_params` would dominate a small batch's time.
        values = {n: v for n, v in vars(base).items() if "_" not in (n[0], n[-1])}
        self.quantizer_.__dict__.update(values)
        return self.quantizer_

    def _base_quantizer(self) -> Quantizer:
        if self.quantizer is None:
            return DendSOM()
        if not hasattr(self.quantizer, "learn_chunks"):
            raise InputError(
                f"quantizer must be one of this package's learners, not {self.quantizer!r}"
            )
        return self.quantizer

    @property
    def tasks_(self) -> list[int | None]:
        return list(self.hits_)

    @property
    def n_features_in_(self) -> int:
        return self.quantizer_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.quantizer_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self._base_quantizer()).input_tags.sparse
        return tags


def _tie_if_all_excluded(scores: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Where every score is -inf, give the candidate classes equal scores."""
    return np.where(candidates & np.isneginf(scores).all(axis=1, keepdims=True), 0.0, scores)
