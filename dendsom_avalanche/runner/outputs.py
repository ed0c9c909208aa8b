"""The files that a run leaves in the output folder: its log, its predictions and its model."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import (
    ExitStack,
    contextmanager,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from dendsom_avalanche.files import atomic_write, open_npz
from dendsom_avalanche.metrics.continual import Evaluation
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, Stream

_MAX_PREDICTION_BYTES = 1 << 32


class Predictions(NamedTuple):
    """A run's final predictions. Each list has an array for each task."""

    labels: list[np.ndarray]
    predictions: list[np.ndarray]
    classes: list[str]
    """The name of each label."""


class RunFiles:
    """The paths of one run. The constructor writes nothing."""

    def __init__(self, out: Path, run: Run) -> None:
        setting = run.setting
        words = f"{setting.dataset[:40]} {setting.scenario} {run.entry.method[:40]} {run.key}"
        name = "-".join(re.findall("[A-Za-z0-9]+", words))
        self.folder = out / "runs" / name
        self.log, self.predictions = self.folder / "log.txt", self.folder / "predictions.npz"
        self.learner = out / "models" / f"{name}.npz"
        self.weights = self.learner.with_suffix(".safetensors")

    @property
    def has_model(self) -> bool:
        return self.learner.exists() or self.weights.exists()

    @property
    def has_tensorboard_log(self) -> bool:
        return any(self.folder.glob("events.out.tfevents.*"))

    @contextmanager
    def opened(self, log: bool) -> Iterator[None]:
        """Make the folder, and with `log` send all output there. What stays empty is removed."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with _output_to(self.log) if log else nullcontext():
                yield
        finally:
            with suppress(OSError):
                if log and not self.log.stat().st_size:
                    self.log.unlink()
                self.folder.rmdir()

    def write_predictions(self, dataset: Dataset, stream: Stream, evaluation: Evaluation) -> None:
        labels = np.concatenate(evaluation.labels)
        outputs = max(int(part.y.max()) for part in [*stream.train, *stream.test]) + 1
        classes = dataset.classes if stream.keeps_classes else np.arange(outputs)
        small = np.min_scalar_type(-outputs)  # Signed, since -1 stands for no prediction.
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic_write(self.predictions) as file:
            np.savez_compressed(
                file,
                labels=labels.astype(small),
                predictions=np.concatenate(evaluation.predictions).astype(small),
                sizes=evaluation.sizes,
                classes=classes.astype(str),
            )

    def read_predictions(self) -> Predictions:
        with open_npz(self.predictions, _MAX_PREDICTION_BYTES) as arrays:
            ends = arrays["sizes"].cumsum()[:-1]
            by_task = [np.split(arrays[n].astype(int), ends) for n in ("labels", "predictions")]
            return Predictions(by_task[0], by_task[1], arrays["classes"].tolist())

    def write_model(self, dataset: Dataset, stream: Stream, model: Any) -> None:
        """`model` is one of our learners, or a dict of tensors."""
        self.learner.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(model, dict):
            from safetensors.torch import save

            # Copies, since safetensors refuses tensors that share memory, as tied weights do.
            tensors = {
                name: each.detach().cpu().contiguous().clone() for name, each in model.items()
            }
            with atomic_write(self.weights) as file:
                file.write(save(tensors))
            return
        if dataset.preprocessing:  # Only features, and the user's own files, have one.
            classes = dataset.classes if stream.keeps_classes else None
            model.adopt_dataset(classes, dataset.preprocessing)
        model.save(self.learner)


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    """Append to a file what Python, compiled code and child processes write."""
    with ExitStack() as stack:
        log = stack.enter_context(path.open("ab"))
        for descriptor, stream in (1, sys.stdout), (2, sys.stderr):
            stream.flush()
            stack.callback(os.close, original := os.dup(descriptor))
            stack.callback(os.dup2, original, descriptor)
            os.dup2(log.fileno(), descriptor)
        stack.callback(_line_buffered().flush)
        # Line by line, so that a kill loses nothing. It stays open, since a logger may keep it.
        with redirect_stdout(_line_buffered()), redirect_stderr(_line_buffered()):
            yield


@cache
def _line_buffered() -> TextIO:
    return open(1, "w", buffering=1, encoding="utf-8", errors="replace", closefd=False)
