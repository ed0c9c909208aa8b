"""Executes runs in this process, and returns their errors as values."""

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dendsom_avalanche.errors import one_line
from dendsom_avalanche.experiments.kinds import experiment_kind
from dendsom_avalanche.experiments.quiet import quiet_avalanche
from dendsom_avalanche.records import Result, Run
from dendsom_avalanche.registry import Context, Dataset, Stream, installed
from dendsom_avalanche.runner.machine import describe_machine
from dendsom_avalanche.runner.problems import make_problem, make_stream, random_seed


class Success(NamedTuple):
    results: list[Result]
    machine: dict[str, Any]
    model: bytes | None = None  # The content of the saved model's file.


class Failure(NamedTuple):
    cause: str
    traceback: str = ""  # It contains local paths, so it is not stored in the record.

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        return cls(one_line(error), "".join(traceback.format_exception(error)))


Outcome = Success | Failure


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
    on_start: Callable[[], None] = lambda: None,
    model_file: Path | None = None,
) -> Outcome:
    """Execute runs that share a stream. `on_start` is called once their libraries are imported."""
    try:
        with quiet_avalanche():
            methods, stream, context = set_up(runs, dataset)
            experiment = experiment_kind(context.protocol).load()
            metrics = [installed().metrics[name] for name in runs[0].metrics]
            save = partial(_save, dataset, stream, model_file) if model_file else None
            on_start()
            results = experiment(methods, stream, context, metrics, save)
            model = model_file.read_bytes() if model_file and results[0].savable else None
            return Success(results, describe_machine(context.device), model)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Failure.of(error)


def set_up(runs: list[Run], dataset: Dataset) -> tuple[list[tuple[Any, Any]], Stream, Context]:
    """Return each run's method and parameters, and the stream and context that the runs share."""
    run = runs[0]
    catalogue = experiment_kind(run.setting.protocol).methods
    methods = [
        (catalogue[e.method], catalogue[e.method].parameters.parse(e.parameters, e.method))
        for e in (each.entry for each in runs)
    ]
    stream = make_stream(run.setting, run.seed, dataset)
    problem = methods[0][0].within_budget(make_problem(run.setting, stream))
    seed = random_seed(run.setting, run.seed)
    context = Context(
        **vars(problem),
        seed=seed,
        device=run.device,
        threads=run.threads,
        test_every=run.setting.test_every,
    )
    return methods, stream, context


def _save(dataset: Dataset, stream: Stream, file: Path, learner: Any) -> None:
    if dataset.preprocessing:  # Only datasets that were read from the user's files have one.
        classes = dataset.classes if stream.keeps_classes else None
        learner.adopt_dataset(classes, dataset.preprocessing)
    learner.save(file)
