"""A scikit-learn classifier in the shape that Avalanche expects of a model."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from inspect import signature
from typing import Any

import numpy as np
import torch

from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.errors import InputError

RULED_OUT = -1000.0
"""The output for a class that cannot be the answer: Avalanche's own mask value."""


class ClassifierModule(torch.nn.Module):
    """Trains a classifier by `partial_fit`, and gives log-probabilities with a column per label."""

    def __init__(
        self, classifier: Any, preprocess: Callable[[np.ndarray], np.ndarray] | None
    ) -> None:
        super().__init__()
        if not hasattr(classifier, "partial_fit"):
            raise InputError(f"{type(classifier).__name__} has no partial_fit to learn a stream by")
        self.classifier, self._preprocess = classifier, preprocess
        self._accepts = set(signature(classifier.partial_fit).parameters)
        self._learnt: dict[int, set[int]] = defaultdict(set)  # Each task's labels so far.
        self._labels: list[int] = []  # All that the classifier will be given.
        self._width = 0
        self._task_step = 0

    @property
    def needs_survey(self) -> bool:
        return "task" not in self._accepts and not self._labels

    def survey(self, pairs: Iterable[tuple[int, int]]) -> None:
        """Note every (task, label) to come, for a classifier that knows nothing of tasks."""
        pairs = set(pairs)
        labels = {label for _, label in pairs}
        self._width = max(labels) + 1
        # Where tasks reuse labels, each task's are moved to a range of their own.
        self._task_step = self._width if len(labels) < len(pairs) else 0
        self._labels = sorted(label + task * self._task_step for task, label in pairs)

    def learn(self, x: torch.Tensor, y: torch.Tensor, task_labels: torch.Tensor) -> None:
        labels, tasks = y.numpy(force=True), task_labels.numpy(force=True)
        options: dict[str, Any] = {}
        if "task" in self._accepts:
            options["task"] = tasks
        elif "classes" in self._accepts:
            options["classes"] = np.array(self._labels)
        self.classifier.partial_fit(self._inputs(x), labels + tasks * self._task_step, **options)
        for task in np.unique(tasks).tolist():
            self._learnt[task].update(np.unique(labels[tasks == task]).tolist())
        self._width = max(self._width, int(labels.max()) + 1)

    def forward(
        self, x: torch.Tensor, task_labels: torch.Tensor | None = None, min_width: int = 1
    ) -> torch.Tensor:
        """Only labels learnt for a sample's task can win. In a task not yet learnt, all tie."""
        tasks = np.zeros(len(x), int) if task_labels is None else task_labels.numpy(force=True)
        outputs = np.zeros((len(x), max(self._width, min_width)))
        for task in self._learnt.keys() & np.unique(tasks).tolist():
            rows = np.flatnonzero(tasks == task)
            labels = np.array(sorted(self._learnt[task]))
            classes, scores = self._scores(
                self._inputs(x if len(rows) == len(x) else x[rows]), task
            )
            if np.isneginf(scores).all():
                raise FloatingPointError("the model diverged: all its scores are minus infinity")
            scores = scores[:, np.searchsorted(classes, labels + task * self._task_step)]
            outputs[rows] = -np.inf
            outputs[np.ix_(rows, labels)] = np.maximum(scores, np.finfo(np.float32).min)
        return torch.from_numpy(outputs).log_softmax(dim=1).clamp(min=RULED_OUT).to(x.device)

    def _inputs(self, x: torch.Tensor) -> Any:
        takes_images = getattr(self.classifier, "takes_images", False)
        if takes_images and x.is_cuda and not self._preprocess:
            return x
        samples = x.numpy(force=True)
        if self._preprocess:
            samples = self._preprocess(samples)
        if takes_images:
            return samples
        return as_floats(samples).reshape(len(samples), -1)

    def _scores(self, samples: Any, task: int) -> tuple[np.ndarray, np.ndarray]:
        """Sorted classes and their scores, from the most telling method that the classifier has."""
        classifier, options = self.classifier, {"task": task} if "task" in self._accepts else {}
        if hasattr(classifier, "decision_function"):
            scores = classifier.decision_function(samples, **options)
            if scores.ndim == 1:  # The second class's lead over the first.
                scores = np.stack([np.minimum(-scores, 0), np.minimum(scores, 0)], axis=1)
        elif hasattr(classifier, "predict_log_proba"):
            with np.errstate(divide="ignore"):  # Classes that have not come yet.
                scores = classifier.predict_log_proba(samples, **options)
        elif hasattr(classifier, "predict_proba"):
            with np.errstate(divide="ignore"):
                scores = np.log(classifier.predict_proba(samples, **options))
        else:
            classes = np.array(self._labels or sorted(self._learnt[task]))
            return classes, 1.0 * (classifier.predict(samples, **options)[:, None] == classes)
        order = np.argsort(classifier.classes_)
        return np.asarray(classifier.classes_)[order], scores[:, order]
