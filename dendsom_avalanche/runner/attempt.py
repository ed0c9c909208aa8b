"""Carries out runs in this process."""

import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dendsom_avalanche.errors import one_line
from dendsom_avalanche.experiments.quiet import quiet_avalanche
from dendsom_avalanche.records import Result, Run
from dendsom_avalanche.registry import Context, Dataset, Stream, installed
from dendsom_avalanche.runner.machine import describe_machine
from dendsom_avalanche.runner.problems import describe, make_stream, random_seed


class Success(NamedTuple):
    results: list[Result]
    machine: dict[str, Any]
    model: bytes | None = None  # A saved model's file.


class Failure(NamedTuple):
    cause: str
    traceback: str = ""  # It names local paths, so it stays out of the record.

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        return cls(one_line(error), "".join(traceback.format_exception(error)))


class Ending(NamedTuple):
    """How one run ended, and where."""

    outcome: Result | Failure
    machine: dict[str, Any] | None = None
    model: bytes | None = None


def endings(cohort: list[Run], attempt: Callable[[list[Run]], Success | Failure]) -> list[Ending]:
    """A cohort that fails is halved: one of its runs is at fault, or it took too much memory."""
    outcome = attempt(cohort)
    if isinstance(outcome, Success):
        return [Ending(result, outcome.machine, outcome.model) for result in outcome.results]
    if len(cohort) == 1:
        return [Ending(outcome)]
    half = len(cohort) // 2
    return endings(cohort[:half], attempt) + endings(cohort[half:], attempt)


def attempt(
    cohort: list[Run],
    dataset: Dataset,
    on_start: Callable[[], None] = lambda: None,
    model_file: Path | None = None,
) -> Success | Failure:
    """Do runs of one stream together. `on_start` is called once their libraries are loaded."""
    try:
        with quiet_avalanche():
            experiment = _prepare(cohort, dataset, model_file)
            on_start()
            results = experiment()
            model = model_file.read_bytes() if model_file and results[0].savable else None
            return Success(results, describe_machine(cohort[0].device), model)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return Failure.of(error)


def set_up(cohort: list[Run], dataset: Dataset) -> tuple[list[tuple[Any, Any]], Stream, Context]:
    """Each run's method and parameters, and what the runs share."""
    run = cohort[0]
    contenders = installed().contenders(run.setting.protocol)
    entrants = [
        (contenders[e.method], contenders[e.method].parameters.parse(e.parameters, e.method))
        for e in (member.entry for member in cohort)
    ]
    stream = make_stream(run.setting, run.seed, dataset)
    problem = describe(run.setting, stream)
    seed = random_seed(run.setting, run.seed)
    context = Context(**vars(problem), seed=seed, device=run.device, threads=run.threads)
    return entrants, stream, context


def _prepare(
    cohort: list[Run], dataset: Dataset, model_file: Path | None
) -> Callable[[], list[Result]]:
    registry, run = installed(), cohort[0]
    entrants, stream, context = set_up(cohort, dataset)
    # Each kind of experiment is imported here, since clustering needs no torch.
    if registry.protocols[run.setting.protocol].clustering:
        from dendsom_avalanche.experiments.clustering import run_clustering

        return partial(run_clustering, entrants, stream, context)

    from dendsom_avalanche.experiments.continual import run_continual

    [(method, parameters)] = entrants
    metrics = [registry.metrics[name] for name in run.metrics]
    save = partial(_save, dataset, stream, model_file) if model_file else None
    return lambda: [run_continual(method, parameters, stream, context, metrics, save)]


def _save(dataset: Dataset, stream: Stream, file: Path, learner: Any) -> None:
    if dataset.preprocessing:  # It is the user's own data.
        classes = dataset.classes if stream.keeps_classes else None
        learner.adopt_dataset(classes, dataset.preprocessing)
    learner.save(file)
