"""What the stream classifiers share: their methods, and the checks of labels and tasks."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import is_on_gpu, to_host
from dendsom_avalanche.learners.estimator import Estimator
from dendsom_avalanche.learners.samples import check_unmasked
from dendsom_avalanche.preprocessing import Preprocessing

_NO_TASK = np.iinfo(np.int64).min


class StreamClassifier(ClassifierMixin, Estimator):
    """Learns a stream by `partial_fit`, and takes new classes at any call.

    Every method has an optional `task`: one whole number, or one per sample. A task is answered
    only with its own classes. To predict without a task pools all of them.
    """

    takes_images = True  # So `LearnerStrategy` neither flattens nor converts them.

    classes_: np.ndarray

    def fit(self, X: Any, y: Any, task: Any = None) -> Self:
        """Start afresh and learn a whole dataset, by default in a random order."""
        return self._check_and_learn(X, y, None, task, fitting=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, task: Any = None) -> Self:
        """Learn X once, in the order given. `classes` only adds columns to the outputs."""
        return self._check_and_learn(X, y, classes, task, fitting=False)

    def predict(self, X: Any, task: Any = None) -> np.ndarray:
        """The class of the highest score."""
        columns = [scores.argmax(axis=1) for scores in self._scores(self._preprocessed(X), task)]
        return self.classes_[np.concatenate(columns)]

    def predict_proba(self, X: Any, task: Any = None) -> np.ndarray:
        """The model's probabilities with equal priors. They are overconfident."""
        return np.concatenate(
            [softmax(scores, axis=1) for scores in self._scores(self._preprocessed(X), task)]
        )

    def decision_function(self, X: Any, task: Any = None) -> np.ndarray:
        """Scores that rank classes as `predict` does; for two classes, the second's lead."""
        scores = np.concatenate(list(self._scores(self._preprocessed(X), task)))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None, task: Any = None) -> float:
        """The share of samples that `predict` gets right."""
        return float(
            accuracy_score(to_host(y), self.predict(X, task), sample_weight=to_host(sample_weight))
        )

    def adopt_dataset(
        self, classes: np.ndarray | None, preprocessing: Preprocessing | None
    ) -> None:
        """After training on a dataset's samples, take the user's own and predict their labels.

        `classes` is sorted, and the labels so far are indices into it. `fit` undoes both.
        """
        self.preprocessing_ = preprocessing
        if classes is not None:
            self.classes_ = classes[self.classes_]
            self._relabel(classes)

    def _relabel(self, classes: np.ndarray) -> None:
        """Replace each label in the learnt state by the class at that index."""
        raise NotImplementedError

    def _preprocessed(self, X: Any) -> Any:
        if self.preprocessing_ is None:
            return X
        return self.preprocessing_.transform(to_host(X) if is_on_gpu(X) else X)

    def _learn(
        self, X: Any, labels: np.ndarray, tasks: np.ndarray, classes: np.ndarray, fitting: bool
    ) -> None:
        """Check X before changing anything, so that bad input costs nothing that was learnt."""
        raise NotImplementedError

    def _scores(self, X: Any, task: Any) -> Iterator[np.ndarray]:
        """Chunk by chunk, a log-likelihood for each of `classes_`. Minus infinity rules one out."""
        raise NotImplementedError

    def _check_and_learn(self, X: Any, y: Any, classes: Any, task: Any, fitting: bool) -> Self:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None")
        afresh = fitting or not hasattr(self, "classes_")
        known = ([] if afresh else [self.classes_]) + (
            [] if classes is None else [to_host(classes)]
        )
        check_unmasked(y, "y")
        labels, classes = _check_labels(to_host(y), known)
        if len(labels) != _length(X):
            raise InputError(f"X has {_length(X)} samples, but y has {len(labels)} labels")
        samples = X if fitting else self._preprocessed(X)
        self._learn(samples, labels, check_tasks(task, X), classes, fitting)
        if fitting:
            self.__dict__.pop("preprocessing_", None)
        return self


def _check_labels(y: Any, known: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and all classes so far."""
    arrays = [y, *known]
    # On whole numbers scikit-learn's checks find nothing, and take longer than a small call.
    if all(type(a) is np.ndarray and a.ndim == 1 and a.dtype.char in "bhilqBHI" for a in arrays):
        return y, np.unique(np.concatenate(arrays))
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels, unique_labels(labels, *known)


def check_tasks(task: Any, X: Any) -> np.ndarray:
    """A number for each sample, which `by_task` can read."""
    tasks, count = np.asarray(_NO_TASK if task is None else to_host(task)), _length(X)
    if tasks.dtype.kind not in "iu" or tasks.shape not in ((), (count,)):
        raise InputError(
            f"task must be one whole number or {count}, not {tasks.dtype} of shape {tasks.shape}"
        )
    return np.broadcast_to(tasks.astype(np.int64, copy=False), count)


def check_trained(tasks: np.ndarray, trained: list[int | None]) -> None:
    for name, _ in by_task(tasks):
        if name is not None and name not in trained:
            raise InputError(f"task {name} was never trained; known: {trained}")


def by_task(tasks: np.ndarray) -> list[tuple[int | None, Any]]:
    """Each task, with an index that picks its samples."""
    names = (np.unique(tasks) if tasks.strides[0] else tasks[:1]).tolist()  # 0: one for all.
    return [
        (None if name == _NO_TASK else name, tasks == name if len(names) > 1 else slice(None))
        for name in names
    ]


def _length(X: Any) -> int:
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return shape[0] if shape else 0
