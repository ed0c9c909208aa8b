"""The thesis's read-out: classify by the pointwise mutual information of winners and classes."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.classifier import (
    StreamClassifier,
    by_task,
    check_tasks,
    check_trained,
)
from dendsom_avalanche.learners.hit_matrix import HitMatrix
from dendsom_avalanche.learners.som import DendSOM

MOST_COUNTS = 1 << 29


class PMIClassifier(StreamClassifier):
    """Count which classes each unit of a quantizer wins for, while the quantizer learns.

    It keeps no samples, and each task has its own hit matrix. Its probabilities are those of naive
    Bayes. The methods are `StreamClassifier`'s.

    Parameters
    ----------
    quantizer : any of the six learners, unfitted; by default `DendSOM()`. It is cloned, and
        later changes to its parameters apply from the next call.
    smoothing : a pseudo-count added to every cell. With 0, the thesis's rule, one zero count
        vetoes a class; if all are vetoed, the first class is the answer.

    Attributes
    ----------
    quantizer_ : the trained quantizer.
    hits_ : each task's `HitMatrix`, under None for samples without a task.
    classes_ : all labels so far, sorted.
    tasks_ : the tasks that were trained; None stands for samples without one.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> images, labels = digits.images / 16, digits.target
    >>> model = PMIClassifier(DendSOM(patch_size=4, stride=1, time_constant=50, random_state=0))
    >>> model.partial_fit(images[:1500], labels[:1500]).predict(images[-3:]).tolist()
    [8, 9, 8]
    """

    quantizer_: Any
    hits_: dict[int | None, HitMatrix]
    _held: tuple[np.ndarray, np.ndarray]  # Labels and tasks of the samples of a warm-up.

    def __init__(self, quantizer: Any = None, *, smoothing: float = 0.01) -> None:
        self.quantizer = quantizer
        self.smoothing = smoothing

    def set_params(self, **params: Any) -> Self:
        """The default quantizer's can be set too."""
        if self.quantizer is None and any(name.startswith("quantizer__") for name in params):
            params = {"quantizer": self._template()} | params
        return super().set_params(**params)

    def pmi(self, X: Any, task: Any = None) -> np.ndarray:
        """The summed PMI of each of `classes_`; minus infinity if vetoed or not in the task."""
        return np.concatenate([scores for scores, _ in self._pmi(self._preprocessed(X), task)])

    def _learn(
        self, X: Any, labels: np.ndarray, tasks: np.ndarray, classes: np.ndarray, fitting: bool
    ) -> None:
        parameters.number("smoothing", self.smoothing, least=0)
        afresh = fitting or not hasattr(self, "quantizer_")
        quantizer = clone(self._template()) if afresh else self._trained()
        lessons = quantizer.learn_chunks(X, fitting=fitting)
        shape = quantizer.n_fields_, quantizer.n_units_
        if shape[0] * shape[1] * len(classes) > MOST_COUNTS:
            raise InputError(
                f"{shape[0]} fields x {shape[1]} units x {len(classes)} classes is beyond "
                f"the hit matrix's limit of {MOST_COUNTS:,} counts"
            )

        self.quantizer_, self.classes_ = quantizer, classes
        if afresh:
            self.hits_ = {}
        if was_held := quantizer.held:
            labels, tasks = map(np.concatenate, zip(self._held, (labels, tasks), strict=True))
        learnt = []  # The order of a `fit` that ends within the warm-up.
        for rows, winners in lessons:
            if was_held and rows.start == 0:  # Its warm-up starts over, and so do the counts.
                self.hits_ = {}
            for name, chosen in by_task(tasks[rows]):
                if name not in self.hits_:
                    self.hits_[name] = HitMatrix(*shape, labels.dtype)
                self.hits_[name].count(winners[chosen], labels[rows][chosen])
            if fitting and quantizer.held:
                learnt.append(rows)
        held = np.concatenate(learnt) if learnt else slice(quantizer.held)
        self._held = labels[held].copy(), tasks[held].copy()

    def _relabel(self, classes: np.ndarray) -> None:
        self._held = classes[self._held[0]], self._held[1]
        for hits in self.hits_.values():
            hits.classes = classes[hits.classes]

    def _scores(self, X: Any, task: Any) -> Iterator[np.ndarray]:
        return (_without_dead_ends(*chunk) for chunk in self._pmi(X, task))

    def _pmi(self, X: Any, task: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Chunk by chunk: the PMI of every class, and whether it is a possible answer."""
        check_is_fitted(self)
        smoothing = parameters.number("smoothing", self.smoothing, least=0)
        searches = self._trained().search_chunks(X)
        tasks = check_tasks(task, X)
        check_trained(tasks, self.tasks_)
        matrices: dict[Any, HitMatrix] = {None: self._pooled_hits()} if task is None else self.hits_
        for rows, winners in searches:
            scores = np.full((len(winners), len(self.classes_)), -np.inf)
            possible = np.zeros(scores.shape, bool)
            for name, chosen in by_task(tasks[rows]):
                columns = np.searchsorted(self.classes_, matrices[name].classes)
                rows_of_task = (
                    chosen if isinstance(chosen, slice) else np.flatnonzero(chosen)[:, None]
                )
                cells = rows_of_task, columns
                scores[cells], possible[cells] = (
                    matrices[name].pmi(winners[chosen], smoothing),
                    True,
                )
            yield scores, possible

    def _state(self) -> dict[str, Any]:
        return {
            "quantizer": self.quantizer_,
            "classes": self.classes_,
            "hits": [(task, hits.classes, hits.counts) for task, hits in self.hits_.items()],
            "held": self._held,
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.quantizer_, self.classes_ = state["quantizer"], state["classes"]
        self._held, self.hits_ = state["held"], {}
        shape = self.quantizer_.n_fields_, self.quantizer_.n_units_
        for task, classes, counts in state["hits"]:
            hits = self.hits_[task] = HitMatrix(*shape, classes.dtype)
            hits.classes, hits.counts = classes, counts.reshape(*shape, len(classes))

    def _pooled_hits(self) -> HitMatrix:
        first, *others = self.hits_.values()
        if not others:
            return first
        pooled = HitMatrix(first.counts.shape[0], first.counts.shape[1], self.classes_.dtype)
        for hits in self.hits_.values():
            pooled.absorb(hits)
        return pooled

    def _trained(self) -> Any:
        """The trained quantizer, with the parameters that `quantizer` now has."""
        template = self._template()
        if type(template) is not type(self.quantizer_):
            raise InputError("the kind of quantizer has changed since training began; call fit")
        # Its attributes, since `get_params` takes longer than a small call.
        values = {n: v for n, v in vars(template).items() if "_" not in (n[0], n[-1])}
        vars(self.quantizer_).update(values)
        return self.quantizer_

    def _template(self) -> Any:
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
        tags.input_tags.sparse = get_tags(self._template()).input_tags.sparse
        return tags


def _without_dead_ends(scores: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """Where every class is vetoed, the possible ones tie."""
    return np.where(possible & np.isneginf(scores).all(axis=1, keepdims=True), 0.0, scores)
