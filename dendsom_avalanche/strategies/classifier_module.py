"""Wraps a scikit-learn classifier as a torch module, which Avalanche needs as a model."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np
import torch

from dendsom_avalanche.data.images import as_floats
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.learners import archive, load_model
from dendsom_avalanche.networks import MASK_VALUE
from dendsom_avalanche.strategies.labels import TaskLabels


class ClassifierModule(torch.nn.Module):
    """Trains a classifier by `partial_fit`, and gives log-probabilities with a column per label."""

    def __init__(
        self, classifier: Any, preprocess: Callable[[np.ndarray], np.ndarray] | None
    ) -> None:
        super().__init__()
        if not hasattr(classifier, "partial_fit"):
            raise InputError(f"{type(classifier).__name__} has no partial_fit to learn a stream by")
        self.classifier, self._preprocess = classifier, preprocess
        accepts = signature(classifier.partial_fit).parameters
        self._takes_task = "task" in accepts
        self.needs_classes = "classes" in accepts and not self._takes_task
        """Whether the classifier must be told all classes at its first call."""
        self._pretrained = _known_classes(classifier)
        self._learnt: dict[int, set[int]] = defaultdict(set)  # Each task's labels so far.
        self._labels = TaskLabels()
        self._width = max(self._pretrained, default=0) + 1

    def add_labels(self, pairs: Iterable[tuple[int, int]], training: bool) -> None:
        """Make a column for each (task, label) of a benchmark."""
        pairs = set(pairs)
        self._width = max(self._width, *(label + 1 for _, label in pairs), 1)
        if training:
            self._labels.add(pairs)

    def learn(self, x: torch.Tensor, y: torch.Tensor, task_labels: torch.Tensor) -> None:
        labels, tasks = y.numpy(force=True), task_labels.numpy(force=True)
        if self._takes_task:
            self.classifier.partial_fit(self._inputs(x), labels, task=tasks)
        elif self.needs_classes:
            encoded = self._labels.encode(tasks, labels)
            classes = np.array(sorted(self._labels.taken | self._pretrained))
            self.classifier.partial_fit(self._inputs(x), encoded, classes=classes)
        else:
            self.classifier.partial_fit(self._inputs(x), self._labels.encode(tasks, labels))
        for task in np.unique(tasks).tolist():
            self._learnt[task].update(np.unique(labels[tasks == task]).tolist())
        self._width = max(self._width, int(labels.max()) + 1)

    def forward(
        self, x: torch.Tensor, task_labels: torch.Tensor | None = None, min_width: int = 1
    ) -> torch.Tensor:
        """Mask the labels that a sample's task has not trained. In an untrained task, all tie."""
        tasks = np.zeros(len(x), int) if task_labels is None else task_labels.numpy(force=True)
        outputs = np.zeros((len(x), max(self._width, min_width)))
        for task in np.unique(tasks).tolist():
            if not (known := self._classes_of(task)):
                continue
            rows = np.flatnonzero(tasks == task)
            classes, scores = self._scores(
                self._inputs(x if len(rows) == len(x) else x[rows]), task, sorted(known.values())
            )
            if np.isneginf(scores).all():
                raise FloatingPointError("the model diverged: all its scores are minus infinity")
            scores = scores[:, np.searchsorted(classes, list(known.values()))]
            outputs[rows] = -np.inf
            outputs[np.ix_(rows, np.array(list(known)))] = np.maximum(
                scores, np.finfo(np.float32).min
            )
        return torch.from_numpy(outputs).log_softmax(dim=1).clamp(min=MASK_VALUE).to(x.device)

    def get_extra_state(self) -> dict[str, Any]:
        """A copy of all that was learnt, for `state_dict`."""
        return {
            "classifier": _snapshot(self.classifier),
            "pretrained": sorted(self._pretrained),
            "learnt": {task: sorted(labels) for task, labels in self._learnt.items()},
            "classes": deepcopy(dict(self._labels.classes)),
            "width": self._width,
        }

    def set_extra_state(self, state: dict[str, Any]) -> None:
        saved = state["classifier"]
        if isinstance(saved, torch.Tensor):
            saved = load_model(io.BytesIO(saved.numpy(force=True).tobytes()))
        if type(saved) is not type(self.classifier):
            names = type(saved).__name__, type(self.classifier).__name__
            raise InputError("the state is that of a {}, not of a {}".format(*names))
        self.classifier.__dict__ = vars(deepcopy(saved))  # In place: the user holds a reference.
        self._pretrained, self._width = set(state["pretrained"]), state["width"]
        self._learnt = defaultdict(set, {task: set(y) for task, y in state["learnt"].items()})
        self._labels = TaskLabels()
        for task, classes in state["classes"].items():
            self._labels.classes[task] = dict(classes)
            self._labels.taken.update(classes.values())

    def _classes_of(self, task: int) -> dict[int, int]:
        """The labels that can be predicted in a task, each with the classifier's class for it."""
        learnt, classes = self._learnt.get(task, set()), self._labels.classes.get(task)
        if self._takes_task:
            trained = getattr(self.classifier, "tasks_", [task])
            known = learnt | self._pretrained if task in trained or None in trained else set()
            return {label: label for label in known}
        if classes is None:
            return {label: label for label in self._pretrained}
        return {
            y: known for y, known in classes.items() if y in learnt or known in self._pretrained
        }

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

    def _scores(self, samples: Any, task: int, known: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return sorted classes and their scores, by the best method that the classifier has."""
        classifier = self.classifier
        # What it learnt without a task counts in every task.
        by_task = self._takes_task and None not in getattr(classifier, "tasks_", ())
        options = {"task": task} if by_task else {}
        if hasattr(classifier, "decision_function"):
            scores = classifier.decision_function(samples, **options)
            if scores.ndim == 1:  # Binary: the second class's score less the first's.
                scores = np.stack([np.minimum(-scores, 0), np.minimum(scores, 0)], axis=1)
        elif hasattr(classifier, "predict_log_proba"):
            with np.errstate(divide="ignore"):  # Classes that have not come yet.
                scores = classifier.predict_log_proba(samples, **options)
        elif hasattr(classifier, "predict_proba"):
            with np.errstate(divide="ignore"):
                scores = np.log(classifier.predict_proba(samples, **options))
        else:
            classes = np.array(known)
            return classes, (classifier.predict(samples, **options)[:, None] == classes).astype(
                float
            )
        order = np.argsort(classifier.classes_)
        return np.asarray(classifier.classes_)[order], scores[:, order]


def _known_classes(classifier: Any) -> set[int]:
    """Return the classes of a classifier that is already trained."""
    try:
        classes = np.asarray(classifier.classes_)
    except AttributeError, ValueError:  # A property may fail while there is nothing to list.
        return set()
    if len(classes) and (
        classes.dtype.kind not in "iuf" or (classes % 1).any() or min(classes) < 0
    ):
        raise InputError(
            f"the classifier was trained on labels such as {classes.tolist()[0]!r}, but "
            "Avalanche's are whole numbers from 0"
        )
    return set(map(int, classes))


def _snapshot(classifier: Any) -> Any:
    """One of our learners as the bytes of its file, which `torch.load` opens without pickle."""
    if archive.is_savable(classifier):
        with suppress(InputError):  # It contains an object that cannot be saved.
            archive.dump(classifier, file := io.BytesIO())
            return torch.frombuffer(bytearray(file.getbuffer()), dtype=torch.uint8)
    return deepcopy(classifier)
