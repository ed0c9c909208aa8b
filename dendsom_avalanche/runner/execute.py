"""Carries out runs, here or in worker processes. A run that raises fails alone."""

import time
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed

from dendsom_avalanche.errors import one_line
from dendsom_avalanche.records import Record, Result, Run
from dendsom_avalanche.registry import Clusterer, Context, installed
from dendsom_avalanche.runner.problems import describe, make_stream


class Outcome(NamedTuple):
    record: Record
    traceback: str | None = None  # It names local paths, so it stays out of the record.


def execute(runs: Sequence[Run], data_dir: Path, jobs: int) -> Iterable[Outcome]:
    """Each run's outcome, as soon as it ends."""
    workers = Parallel(n_jobs=max(1, min(jobs, len(runs))), return_as="generator_unordered")
    return workers(delayed(_attempt)(run, data_dir) for run in runs)


def _attempt(run: Run, data_dir: Path) -> Outcome:
    try:
        result = _compute(run, data_dir)
    except Exception as error:
        record = Record(run=run, finished=time.time(), error=one_line(error))
        return Outcome(record, traceback.format_exc())
    return Outcome(Record(run=run, finished=time.time(), result=result))


def _compute(run: Run, data_dir: Path) -> Result:
    registry = installed()
    contender = registry.contenders(run.setting.protocol)[run.entry.method]
    parameters = contender.parameters.parse(run.entry.parameters, contender.name)
    stream = make_stream(run.setting, run.seed, data_dir)
    problem = describe(run.setting, stream)
    context = Context(**vars(problem), seed=run.seed, device=run.device, threads=run.threads)
    # Each kind of experiment is imported here, since clustering needs no torch.
    if isinstance(contender, Clusterer):
        from dendsom_avalanche.experiments.clustering import run_clustering

        return run_clustering(contender, parameters, stream, context)
    with _quiet_avalanche():
        from dendsom_avalanche.experiments.continual import run_continual

        metrics = [registry.metrics[name] for name in run.metrics]
        return run_continual(contender, parameters, stream, context, metrics)


@contextmanager
def _quiet_avalanche() -> Iterator[None]:
    """Drop Avalanche's warnings about its own internals. It resets filters, so none would hold."""
    show = warnings.showwarning

    def show_others(message: Any, category: Any, filename: str, *rest: Any, **more: Any) -> None:
        if not {"avalanche", "qpsolvers"} & set(Path(filename).parts[-4:]):
            show(message, category, filename, *rest, **more)

    with warnings.catch_warnings():
        warnings.showwarning = show_others
        yield
