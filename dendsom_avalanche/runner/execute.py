"""Submits a plan's runs to local workers or to a cluster, and yields them as they complete."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby, islice
from queue import SimpleQueue
from typing import Any

from joblib import cpu_count
from pydantic import Field, PositiveInt

from dendsom_avalanche.experiments.kinds import ExperimentKind, experiment_kind
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, Parameters, installed
from dendsom_avalanche.runner.attempt import Outcome
from dendsom_avalanche.runner.cluster import Cluster
from dendsom_avalanche.runner.gpus import has_cupy
from dendsom_avalanche.runner.plan import Plan, resolve_protocol
from dendsom_avalanche.runner.suite import Suite
from dendsom_avalanche.runner.worker import WorkerConfig
from dendsom_avalanche.runner.workers import Workers

_MAX_PENDING = 1024


class Resources(Parameters):
    """How runs are executed. None of these options changes a result."""

    jobs: PositiveInt = 1
    threads: PositiveInt = 1
    scheduler: str | None = None
    timeout: float | None = Field(default=None, gt=0, le=1e6)
    save_models: bool = False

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

    def close(self) -> None:
        """Kill the workers, without waiting for their imports or their runs."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()
        self._threads.shutdown()


def open_pool(suite: Suite, resources: Resources) -> LocalPool | Cluster:
    kind = experiment_kind(resolve_protocol(suite)[0].name)
    if resources.scheduler:
        return Cluster(resources.scheduler, kind)
    return LocalPool(kind, resources.jobs, suite.device)


def execute(
    pool: LocalPool | Cluster, plan: Plan, runs: Sequence[Run], resources: Resources
) -> Iterator[tuple[Run, Outcome]]:
    config = WorkerConfig(
        plugin_files=installed().files,
        versions=dict(plan.versions),
        timeout=resources.timeout,
        save_models=resources.save_models,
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
        group = pending.pop(future := completed.get())
        yield from zip(group, pool.outcomes(future, group), strict=True)


def group_runs(runs: Sequence[Run]) -> Iterator[list[Run]]:
    """Divide runs into workers' tasks. Only runs of one stream on a GPU can share a task."""
    for (setting, _, device), same in groupby(runs, lambda r: (r.setting, r.seed, r.device)):
        size = experiment_kind(setting.protocol).runs_per_gpu_launch if device == "cuda" else 1
        while group := list(islice(same, size)):
            yield group
