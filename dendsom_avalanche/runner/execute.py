"""Submits a plan's runs to local workers or to a cluster, and yields them as they complete."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import groupby, islice
from queue import Empty, SimpleQueue
from typing import Any, Literal, Self

from joblib import cpu_count
from pydantic import Field, PositiveInt, model_validator

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.experiments.kinds import ExperimentKind, experiment_kind
from dendsom_avalanche.experiments.options import Status
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, Parameters, installed
from dendsom_avalanche.runner.attempt import Outcome, Outputs, attempt, split_on_failure
from dendsom_avalanche.runner.cluster import Cluster
from dendsom_avalanche.runner.gpus import has_cupy
from dendsom_avalanche.runner.plan import Plan, resolve_protocol
from dendsom_avalanche.runner.suite import Suite
from dendsom_avalanche.runner.worker import WorkerConfig, describe
from dendsom_avalanche.runner.workers import Workers

_MAX_PENDING = 1024
_POLL_SECONDS = 0.5


class Resources(Parameters):
    """How runs are executed. None of these options changes a result."""

    jobs: PositiveInt = 1
    threads: PositiveInt = 1
    scheduler: str | None = None
    timeout: float | None = Field(default=None, gt=0, le=1e6)
    save_models: bool = False
    log: Literal["tensorboard"] | None = None
    debug: bool = False

    @model_validator(mode="after")
    def _check_debug(self) -> Self:
        if self.debug and (self.scheduler or self.timeout):
            raise InputError("--debug runs in this process, so with no --scheduler or --timeout")
        return self

    @property
    def threads_per_run(self) -> int:
        """`threads`, limited on this machine to one job's share of the cores."""
        share = self.threads if self.scheduler else max(1, cpu_count() // self.jobs)
        return min(self.threads, share)


class LocalPool:
    """Workers on this machine, with the interface of `Cluster`.

    They start at once, so that they import their libraries while the suite is being planned. If a
    GPU may be used they start on demand instead, because each is given its GPU when it is spawned.
    """

    def __init__(self, kind: ExperimentKind, jobs: int, device: str) -> None:
        self._threads, self._workers = ThreadPoolExecutor(jobs), Workers(kind)
        if device == "cpu" or not has_cupy():
            self._workers.start(min(jobs, cpu_count()))

    def submit(self, runs: list[Run], dataset: Dataset, config: WorkerConfig) -> Future:
        return self._threads.submit(self._workers.run, runs, dataset, config)

    def outcomes(self, future: Future, runs: list[Run]) -> list[Outcome]:
        return future.result()

    def statuses(self) -> list[str]:
        return self._workers.statuses()

    def close(self) -> None:
        """Kill the workers, without waiting for their imports or their runs."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()
        self._threads.shutdown()


class ThisProcess:
    """Executes each run here, when its outcome is asked for. It has the interface of `Cluster`."""

    def __init__(self, show: Callable[[list[str]], None] = lambda _: None) -> None:
        self._show = show

    def submit(self, runs: list[Run], dataset: Dataset, config: WorkerConfig) -> Future:
        future = Future[Any]()
        future.set_result(partial(attempt, dataset=dataset, outputs=config.outputs))
        return future

    def outcomes(self, future: Future, runs: list[Run]) -> list[Outcome]:
        def report(status: Status) -> None:
            self._show([describe(runs[0], status)])

        return split_on_failure(runs, partial(future.result(), report=report))

    def statuses(self) -> list[str]:
        return []

    def close(self) -> None:
        pass


type Pool = LocalPool | Cluster | ThisProcess


def open_pool(suite: Suite, resources: Resources, show: Callable[[list[str]], None]) -> Pool:
    """`show` gets the progress of a run in this process."""
    kind = experiment_kind(resolve_protocol(suite)[0].name)
    if resources.log and not kind.needs_torch:
        raise InputError("--log follows Avalanche's training loop, and clusterers have none")
    if resources.debug:
        return ThisProcess(show)
    if resources.scheduler:
        return Cluster(resources.scheduler, kind)
    return LocalPool(kind, resources.jobs, suite.device)


def execute(
    pool: Pool,
    plan: Plan,
    runs: Sequence[Run],
    outputs: Outputs,
    timeout: float | None = None,
    show: Callable[[list[str]], None] = lambda _: None,
) -> Iterator[tuple[Run, Outcome]]:
    """While it waits, it calls `show` with the progress of the runs that are under way."""
    config = WorkerConfig(
        plugin_files=installed().files,
        versions=dict(plan.versions),
        timeout=timeout,
        outputs=outputs,
        uses_gpu=any(run.device == "cuda" for run in runs),
    )
    groups, completed = group_runs(runs), SimpleQueue[Any]()
    pending: dict[Any, list[Run]] = {}
    while True:
        for group in islice(groups, _MAX_PENDING - len(pending)):
            future = pool.submit(group, plan.datasets[group[0].setting.fingerprint], config)
            pending[future] = group
            future.add_done_callback(completed.put)
        if not pending:
            return
        try:
            group = pending.pop(future := completed.get(timeout=_POLL_SECONDS))
        except Empty:
            show(pool.statuses())
            continue
        yield from zip(group, pool.outcomes(future, group), strict=True)


def group_runs(runs: Sequence[Run]) -> Iterator[list[Run]]:
    """Divide runs into workers' tasks. Only runs of one stream on a GPU can share a task."""
    for (setting, _, device), same in groupby(runs, lambda r: (r.setting, r.seed, r.device)):
        size = experiment_kind(setting.protocol).runs_per_gpu_launch if device == "cuda" else 1
        while group := list(islice(same, size)):
            yield group
