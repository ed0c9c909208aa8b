"""Executes runs in this process, and returns their errors as values."""

import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dendsom_avalanche.errors import one_line
from dendsom_avalanche.experiments.kinds import experiment_kind
from dendsom_avalanche.experiments.options import RunOptions, Status
from dendsom_avalanche.experiments.quiet import quiet_avalanche
from dendsom_avalanche.records import Result, Run
from dendsom_avalanche.registry import Dataset, installed
from dendsom_avalanche.runner.machine import describe_machine
from dendsom_avalanche.runner.outputs import RunFiles
from dendsom_avalanche.runner.problems import set_up

LOG_SECONDS = 30
"""Between the lines of progress in a log."""


class Success(NamedTuple):
    results: list[Result]
    machine: dict[str, Any]


class Failure(NamedTuple):
    cause: str
    traceback: str = ""  # It contains local paths, so it is not stored in the record.

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        return cls(one_line(error), "".join(traceback.format_exception(error)))


Outcome = Success | Failure


class Outputs(NamedTuple):
    """Where runs write, and what."""

    folder: Path
    save_models: bool = False
    tensorboard: bool = False
    debug: bool = False
    """Whether output and exceptions pass through. There are then no checkpoints."""


def split_on_failure(runs: list[Run], attempt: Callable[[list[Run]], Outcome]) -> list[Outcome]:
    """Attempt runs together, and return one outcome for each.

    If they fail, each half is retried: one run may be the cause, or all may not fit in memory.
    """
    outcome = attempt(runs)
    if isinstance(outcome, Success):
        return [outcome._replace(results=[result]) for result in outcome.results]
    if len(runs) == 1:
        return [outcome]
    half = len(runs) // 2
    return split_on_failure(runs[:half], attempt) + split_on_failure(runs[half:], attempt)


def attempt(
    runs: list[Run],
    dataset: Dataset,
    outputs: Outputs,
    on_start: Callable[[], None] = lambda: None,
    report: Callable[[Status], None] = lambda _: None,
) -> Outcome:
    """Execute runs that share a stream. `on_start` is called once their libraries are imported."""
    run, files = runs[0], RunFiles(outputs.folder, runs[0])
    try:
        with quiet_avalanche():
            methods, stream, context = set_up(runs, dataset, files.folder)
            experiment = experiment_kind(context.protocol).load()
            metrics = [installed().metrics[name] for name in run.metrics]
            write_predictions = partial(files.write_predictions, dataset, stream)
            options = RunOptions(
                report=report if outputs.debug else _also_to_log(report),
                tensorboard=outputs.tensorboard,
                checkpoint_key=None if outputs.debug else run.key,
                keep_predictions=None if run.entry.candidate else write_predictions,
                keep_model=partial(files.write_model, dataset, stream)
                if outputs.save_models
                else None,
            )
            on_start()
            with files.opened(log=not outputs.debug):
                results = experiment(methods, stream, context, metrics, options)
            return Success(results, describe_machine(context.device))
    except BaseException as error:
        if outputs.debug or isinstance(error, KeyboardInterrupt):
            raise
        return Failure.of(error)


def _also_to_log(report: Callable[[Status], None]) -> Callable[[Status], None]:
    last = time.monotonic()

    def both(status: Status) -> None:
        nonlocal last
        report(status)
        if time.monotonic() > last + LOG_SECONDS:
            print(f"{time.strftime('%H:%M:%S')} {status}")
            last = time.monotonic()

    return both
