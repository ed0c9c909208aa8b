"""The base class of the classifiers, and the validation of labels and task labels."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import is_on_gpu, to_host
from dendsom_avalanche.learners.estimator import Estimator
from dendsom_avalanche.learners.samples import check_unmasked
from dendsom_avalanche.learners.type_aliases import Index, MatrixLike
from dendsom_avalanche.preprocessing import Preprocessing

_NO_TASK = np.iinfo(np.int64).min


class StreamClassifier(ClassifierMixin, Estimator):
    """Base class of classifiers that train by `partial_fit` and accept new classes at any call.

    Predictions for a task are restricted to the classes seen in it. Without a task, all classes
    are candidates.
    """

    takes_images = True  # Tells `LearnerStrategy` not to flatten or convert the samples.

    classes_: np.ndarray

    def fit(self, X: MatrixLike, y: ArrayLike, task: ArrayLike | None = None) -> Self:
        """Reset the model and train on a whole dataset, by default shuffled if the order matters.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        y : array-like of shape (n_samples,)
            The labels.
        task : int or array-like of shape (n_samples,), default=None
            The task of all samples, or of each.

        Returns
        -------
        self
        """
        return self._check_and_learn(X, y, None, task, from_fit=True)

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        task: ArrayLike | None = None,
    ) -> Self:
        """Train on each sample once, in the order given.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        y : array-like of shape (n_samples,)
            The labels.
        classes : array-like of shape (n_classes,), default=None
            Classes to add to `classes_`, and so to the outputs' columns. It is never required.
        task : int or array-like of shape (n_samples,), default=None
            The task of all samples, or of each.

        Returns
        -------
        self
        """
        return self._check_and_learn(X, y, classes, task, from_fit=False)

    def predict(self, X: MatrixLike, task: ArrayLike | None = None) -> np.ndarray:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        task : int or array-like of shape (n_samples,), default=None
            The task of all samples, or of each.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        columns = [scores.argmax(axis=1) for scores in self._scores(self._preprocess(X), task)]
        return self.classes_[np.concatenate(columns)]

    def predict_proba(self, X: MatrixLike, task: ArrayLike | None = None) -> np.ndarray:
        """Return class probabilities under equal priors. They are uncalibrated and overconfident.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        task : int or array-like of shape (n_samples,), default=None
            The task of all samples, or of each.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        chunks = self._scores(self._preprocess(X), task)
        return np.concatenate([softmax(scores, axis=1) for scores in chunks])

    def decision_function(self, X: MatrixLike, task: ArrayLike | None = None) -> np.ndarray:
        """Return the scores by which `predict` ranks the classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        task : int or array-like of shape (n_samples,), default=None
            The task of all samples, or of each.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, the score of the second minus that of the first.
        """
        scores = np.concatenate(list(self._scores(self._preprocess(X), task)))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def score(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        task: ArrayLike | None = None,
    ) -> float:
        """Return the accuracy of `predict`.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The samples.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample.
        task : int or array-like of shape (n_samples,), default=None
            The task of all samples, or of each.

        Returns
        -------
        float
        """
        predictions = self.predict(X, task)
        return float(accuracy_score(to_host(y), predictions, sample_weight=to_host(sample_weight)))

    def adopt_dataset(
        self, classes: np.ndarray | None, preprocessing: Preprocessing | None
    ) -> None:
        """Make a model that was trained on encoded data take raw samples and predict raw labels.

        `fit` undoes this.

        Parameters
        ----------
        classes : ndarray of shape (n_classes,) or None
            The original labels, sorted. The labels seen so far are indices into it.
        preprocessing : Preprocessing or None
            Applied to X in later calls.
        """
        self.preprocessing_ = preprocessing
        if classes is not None:
            self.classes_ = classes[self.classes_]
            self._relabel(classes)

    def _relabel(self, classes: np.ndarray) -> None:
        """Replace each label in the fitted state by `classes[label]`."""
        raise NotImplementedError

    def _preprocess(self, X: MatrixLike) -> MatrixLike:
        if self.preprocessing_ is None:
            return X
        return self.preprocessing_.transform(to_host(X) if is_on_gpu(X) else X)

    def _learn(
        self, X: MatrixLike, y: np.ndarray, tasks: np.ndarray, classes: np.ndarray, from_fit: bool
    ) -> None:
        """Train on X. Validate it first, so that invalid input leaves the model unchanged."""
        raise NotImplementedError

    def _scores(self, X: MatrixLike, task: ArrayLike | None) -> Iterator[np.ndarray]:
        """Yield each chunk's log-likelihoods of `classes_`. Excluded classes have -inf."""
        raise NotImplementedError

    def _check_and_learn(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None,
        task: ArrayLike | None,
        from_fit: bool,
    ) -> Self:
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None")
        known = [self.classes_] if hasattr(self, "classes_") and not from_fit else []
        if classes is not None:
            known.append(to_host(classes))
        check_unmasked(y, "y")
        labels, classes = _check_labels(to_host(y), known)
        if len(labels) != _n_samples(X):
            raise InputError(f"X has {_n_samples(X)} samples, but y has {len(labels)} labels")
        samples = X if from_fit else self._preprocess(X)
        self._learn(samples, labels, check_tasks(task, X), classes, from_fit)
        if from_fit:
            self.__dict__.pop("preprocessing_", None)
        return self


def _check_labels(y: np.ndarray, known: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the validated labels, and the union of their classes with `known`."""
    arrays = [y, *known]
    # Integer labels always pass scikit-learn's checks, which would dominate a small batch's time.
    if all(type(a) is np.ndarray and a.ndim == 1 and a.dtype.char in "bhilqBHI" for a in arrays):
        return y, np.unique(np.concatenate(arrays))
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels, unique_labels(labels, *known)


def check_tasks(task: ArrayLike | None, X: MatrixLike) -> np.ndarray:
    """Return an int64 task label for each sample, with `_NO_TASK` if none is given."""
    tasks, n_samples = np.asarray(_NO_TASK if task is None else to_host(task)), _n_samples(X)
    if tasks.dtype.kind not in "iu" or tasks.shape not in ((), (n_samples,)):
        raise InputError(
            f"task must be one integer or {n_samples}, not {tasks.dtype} of shape {tasks.shape}"
        )
    return np.broadcast_to(tasks.astype(np.int64, copy=False), n_samples)


def check_known_tasks(tasks: np.ndarray, trained: list[int | None]) -> None:
    for task, _ in by_task(tasks):
        if task is not None and task not in trained:
            raise InputError(f"task {task} was never trained; known: {trained}")


def by_task(tasks: np.ndarray) -> list[tuple[int | None, Index]]:
    """Return each task, with an index that selects its samples."""
    # A stride of 0 means that one task was broadcast to all samples.
    task_ids = (np.unique(tasks) if tasks.strides[0] else tasks[:1]).tolist()
    return [
        (None if task == _NO_TASK else task, tasks == task if len(task_ids) > 1 else slice(None))
        for task in task_ids
    ]


def _n_samples(X: MatrixLike) -> int:
    shape = X.shape if hasattr(X, "shape") else np.asarray(X).shape
    return shape[0] if shape else 0
