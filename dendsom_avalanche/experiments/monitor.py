"""Follows a strategy's training, for the progress display and for TensorBoard."""

import math
import time
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from avalanche.core import SupervisedPlugin
from avalanche.logging import TensorboardLogger
from avalanche.training.templates import SupervisedTemplate
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from dendsom_avalanche.experiments.options import Status
from dendsom_avalanche.registry import Stream

_REPORT_SECONDS = 0.5


class Monitor(SupervisedPlugin):
    """With a `log_folder`, it logs the training loss and the harness's accuracies.

    Their x axis is the position in the stream, in samples, which is the same for all methods.
    Avalanche's own accuracy metrics would not have the harness's mask on the logits.
    """

    def __init__(
        self, stream: Stream, report: Callable[[Status], None], log_folder: Path | None
    ) -> None:
        super().__init__()
        self._report, self._test_sizes = report, list(map(len, stream.test))
        self._starts = np.cumsum([0, *map(len, stream.train)]).tolist()
        self._logger = TensorboardLogger(log_folder) if log_folder else None
        self._began: tuple[float, int] | None = None  # The time, and the samples done before it.
        self._accuracy: float | None = None
        self._task = self._step = self._position = 0
        self._next_report = self.logging_seconds = 0.0

    @contextmanager
    def watching(self, strategy: SupervisedTemplate, task: int) -> Iterator[None]:
        """Follow one task, counted from 0. The strategy's own metrics are logged too."""
        self._task, self._step = task, 0
        if not self._began:
            self._began = time.monotonic(), self._starts[task]
            if self._logger:  # TensorBoard then drops what an earlier attempt logged from here on.
                restart = Event(session_log=SessionLog(status=SessionLog.START))
                self._logger.writer.file_writer.add_event(restart, self._starts[task] + 1)
        self._send(None)
        evaluator = getattr(strategy, "evaluator", None) if self._logger else None
        if evaluator:
            loggers, evaluator.loggers = evaluator.loggers, [*evaluator.loggers, self._logger]
        strategy.plugins.append(self)
        yield
        strategy.plugins.remove(self)
        if evaluator:
            evaluator.loggers = loggers

    def after_training_iteration(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        self._step += 1
        if self._logger:
            start = time.perf_counter()
            self._position = math.ceil(self._samples_done(_steps_of(strategy)))
            # A `LearnerStrategy` has no loss, and would compute one if it were asked.
            if (loss := vars(strategy).get("loss")) is not None:
                self._logger.log_single_metric("train/loss", float(loss.detach()), self._position)
            self.logging_seconds += time.perf_counter() - start
        if time.monotonic() > self._next_report:
            self._send(_steps_of(strategy))

    def after_training_exp(self, strategy: SupervisedTemplate, **kwargs: Any) -> None:
        self._position = self._starts[self._task + 1]

    def tested(self, accuracies: list[float], n_tasks: int) -> None:
        """Take note of each task's accuracy. The first `n_tasks` have been trained."""
        self.resume(accuracies, n_tasks)
        if self._logger:
            self._logger.log_single_metric("test/accuracy", self._accuracy, self._position)
            for task, accuracy in enumerate(accuracies, 1):
                self._logger.log_single_metric(f"test_by_task/{task}", accuracy, self._position)

    def resume(self, accuracies: list[float], n_tasks: int) -> None:
        """As `tested`, for a test that has been logged already."""
        so_far = accuracies[:n_tasks]
        self._accuracy = float(np.average(so_far, weights=self._test_sizes[: len(so_far)]))

    def close(self) -> None:
        if self._logger:
            self._logger.writer.close()

    def _samples_done(self, steps: int | None) -> float:
        start, end = self._starts[self._task : self._task + 2]
        return start + (end - start) * (min(self._step / steps, 1) if steps else 0)

    def _send(self, steps: int | None) -> None:
        assert self._began
        now, done = time.monotonic(), self._samples_done(steps)
        began, before = self._began
        left = (
            (now - began) * (self._starts[-1] - done) / (done - before) if done > before else None
        )
        tasks = len(self._starts) - 1
        self._report(Status(self._task + 1, tasks, self._step, steps, self._accuracy, left))
        self._next_report = now + _REPORT_SECONDS


def _steps_of(strategy: SupervisedTemplate) -> int | None:
    loader = strategy.dataloader
    return len(loader) * strategy.train_epochs if isinstance(loader, Sized) else None
