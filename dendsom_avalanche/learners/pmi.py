"""The thesis's read-out: classify by the pointwise mutual information of winners and classes."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, assert_all_finite, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import to_host
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.hit_matrix import HitMatrix
from dendsom_avalanche.learners.som import DendSOM

MOST_COUNTS = 1 << 29
_NO_TASK = np.iinfo(np.int64).min


class PMIClassifier(ClassifierMixin, BaseEstimator):
    """Count which classes each unit of a quantizer wins for, while the quantizer learns.

    It keeps no samples, reads each once, and takes new classes at any call. Every method has an
    optional `task`: one whole number, or one per sample. Each task has its own hit matrix and
    answers only with its own classes. To predict without a task pools all of them.

    Parameters
    ----------
    quantizer : any of the six learners, unfitted; by default `DendSOM()`. It is cloned.
    smoothing : a pseudo-count added to every cell. With 0, the thesis's rule, one zero count
        vetoes a class; if all are vetoed, the first class is the answer.

    Attributes
    ----------
    quantizer_ : the trained quantizer.
    hits_ : each task's `HitMatrix`, under None for samples without a task.
    classes_ : all labels so far, sorted.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> images, labels = digits.images / 16, digits.target
    >>> model = PMIClassifier(DendSOM(patch_size=4, stride=1, time_constant=50, random_state=0))
    >>> model.partial_fit(images[:1500], labels[:1500]).predict(images[-3:]).tolist()
    [8, 9, 8]
    """

    takes_images = True  # So `LearnerStrategy` neither flattens nor converts them.

    quantizer_: Any
    classes_: np.ndarray
    hits_: dict[int | None, HitMatrix]
    _held: tuple[np.ndarray, np.ndarray]  # Labels and tasks of the samples of a warm-up.

    def __init__(self, quantizer: Any = None, *, smoothing: float = 0.01) -> None:
        self.quantizer = quantizer
        self.smoothing = smoothing

    def fit(self, X: Any, y: Any, task: Any = None) -> Self:
        """Start afresh and learn X in one pass, in the order given."""
        return self._learn(X, y, None, task, afresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, task: Any = None) -> Self:
        """Carry on learning. `classes` is never needed; it only adds columns to the outputs."""
        return self._learn(X, y, to_host(classes), task, afresh=False)

    def predict(self, X: Any, task: Any = None) -> np.ndarray:
        """The class of highest PMI."""
        columns = [_without_dead_ends(*chunk).argmax(axis=1) for chunk in self._scores(X, task)]
        return self.classes_[np.concatenate(columns)]

    def predict_proba(self, X: Any, task: Any = None) -> np.ndarray:
        """Naive Bayes with equal priors. Overlapping fields make it overconfident."""
        return np.concatenate(
            [softmax(_without_dead_ends(*chunk), axis=1) for chunk in self._scores(X, task)]
        )

    def decision_function(self, X: Any, task: Any = None) -> np.ndarray:
        """Scores that rank classes as `predict` does; for two classes, the second's lead."""
        scores = np.concatenate([_without_dead_ends(*chunk) for chunk in self._scores(X, task)])
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def pmi(self, X: Any, task: Any = None) -> np.ndarray:
        """The summed PMI of each of `classes_`; minus infinity if vetoed or not in the task."""
        return np.concatenate([scores for scores, _ in self._scores(X, task)])

    def score(self, X: Any, y: Any, sample_weight: Any = None, task: Any = None) -> float:
        """The share of samples that `predict` gets right."""
        return float(
            accuracy_score(to_host(y), self.predict(X, task), sample_weight=to_host(sample_weight))
        )

    def _learn(self, X: Any, y: Any, classes: Any, task: Any, afresh: bool) -> Self:
        parameters.number("smoothing", self.smoothing, least=0)
        labels = _check_labels(y, X)
        tasks = _check_tasks(task, len(labels))
        new = afresh or not hasattr(self, "classes_")
        quantizer = clone(self._template()) if new else self._trained()
        lessons = quantizer.learn_chunks(X, afresh=afresh)
        earlier = [] if new else [self.classes_]
        all_classes = unique_labels(labels, *earlier, *([] if classes is None else [classes]))
        shape = quantizer.n_fields_, quantizer.n_units_
        if shape[0] * shape[1] * len(all_classes) > MOST_COUNTS:
            raise InputError(
                f"{shape[0]} fields x {shape[1]} units x {len(all_classes)} classes is beyond "
                f"the hit matrix's limit of {MOST_COUNTS:,} counts"
            )

        # Nothing has changed up to here, so bad input costs nothing that was learnt.
        self.quantizer_, self.classes_ = quantizer, all_classes
        if new or quantizer.held:
            self.hits_ = {}
        if quantizer.held:  # Its warm-up starts over, and so do the counts.
            labels, tasks = map(np.concatenate, zip(self._held, (labels, tasks), strict=True))
        for rows, winners in lessons:
            for name, chosen in _by_task(tasks[rows]):
                hits = self.hits_.setdefault(name, HitMatrix(*shape, labels.dtype))
                hits.count(winners[chosen], labels[rows][chosen])
        self._held = labels[: quantizer.held].copy(), tasks[: quantizer.held].copy()
        return self

    def _scores(self, X: Any, task: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Chunk by chunk: the PMI of every class, and whether it is a possible answer."""
        check_is_fitted(self)
        smoothing = parameters.number("smoothing", self.smoothing, least=0)
        searches = self._trained().search_chunks(X)
        tasks = _check_tasks(task, _length(X))
        matrices: dict[Any, HitMatrix] = {None: self._pooled_hits()} if task is None else self.hits_
        for rows, winners in searches:
            scores = np.full((len(winners), len(self.classes_)), -np.inf)
            possible = np.zeros(scores.shape, bool)
            for name, chosen in _by_task(tasks[rows]):
                if name not in matrices:
                    raise InputError(f"task {name} was never trained; known: {list(matrices)}")
                columns = np.searchsorted(self.classes_, matrices[name].classes)
                cells = np.ix_(np.arange(len(winners))[chosen], columns)
                scores[cells], possible[cells] = (
                    matrices[name].pmi(winners[chosen], smoothing),
                    True,
                )
            yield scores, possible

    def _pooled_hits(self) -> HitMatrix:
        first, *others = self.hits_.values()
        if not others:
            return first
        pooled = HitMatrix(first.counts.shape[0], first.counts.shape[1], self.classes_.dtype)
        for hits in self.hits_.values():
            pooled.absorb(hits)
        return pooled

    def _trained(self) -> Any:
        """The trained quantizer, set to work wherever `quantizer` now says."""
        if self.quantizer is not None:
            self.quantizer_.device = self.quantizer.device
            self.quantizer_.n_jobs = self.quantizer.n_jobs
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


def _length(X: Any) -> int:
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return shape[0] if shape else 0


def _check_labels(y: Any, X: Any) -> np.ndarray:
    if y is None:
        raise InputError("PMIClassifier requires y to be passed, but the target y is None")
    labels = column_or_1d(to_host(y), warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    if len(labels) != _length(X):
        raise InputError(f"X has {_length(X)} samples, but y has {len(labels)} labels")
    return labels


def _check_tasks(task: Any, count: int) -> np.ndarray:
    tasks = np.asarray(_NO_TASK if task is None else to_host(task))
    if tasks.dtype.kind not in "iu" or tasks.shape not in ((), (count,)):
        raise InputError(
            f"task must be one whole number or {count}, not {tasks.dtype} of shape {tasks.shape}"
        )
    return np.broadcast_to(tasks.astype(np.int64, copy=False), count)


def _by_task(tasks: np.ndarray) -> list[tuple[int | None, Any]]:
    """Each task, with an index that picks its samples."""
    names = np.unique(tasks).tolist()
    return [
        (None if name == _NO_TASK else name, tasks == name if len(names) > 1 else slice(None))
        for name in names
    ]
