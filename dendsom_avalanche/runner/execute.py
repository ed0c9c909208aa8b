"""Hands a plan's runs to workers, here or on a cluster, and yields each as it ends."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import groupby, islice
from queue import SimpleQueue
from typing import Any

from joblib import cpu_count
from pydantic import Field, PositiveInt

from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, Parameters, installed
from dendsom_avalanche.runner.attempt import Ending
from dendsom_avalanche.runner.cluster import Cluster
from dendsom_avalanche.runner.plan import Plan
from dendsom_avalanche.runner.worker import Terms
from dendsom_avalanche.runner.workers import Workers

_RUNS_PER_LAUNCH = 512
_MOST_PENDING = 1024


class Resources(Parameters):
    """What runs may use. None of it changes a result."""

    jobs: PositiveInt = 1
    threads: PositiveInt = 1
    scheduler: str | None = None
    timeout: float | None = Field(default=None, gt=0, le=1e6)
    save_models: bool = False

    @property
    def threads_per_run(self) -> int:
        """No more than this machine has cores for."""
        fair = self.threads if self.scheduler else max(1, cpu_count() // self.jobs)
        return min(self.threads, fair)


def execute(
    plan: Plan, runs: Sequence[Run], resources: Resources
) -> Generator[tuple[Run, Ending], None, None]:
    """Closing it stops the runs that are under way."""
    terms = Terms(
        plugin_files=installed().files,
        versions=dict(plan.versions),
        timeout=resources.timeout,
        save_models=resources.save_models,
        uses_gpu=any(run.device == "cuda" for run in runs),
        uses_torch=not installed().protocols[runs[0].setting.protocol].clustering,
    )
    address = resources.scheduler
    waiting, ended = cohorts(runs), SimpleQueue[Any]()
    pending: dict[Any, list[Run]] = {}
    with closing(Cluster(address, terms) if address else _Here(resources.jobs, terms)) as pool:
        while True:
            for cohort in islice(waiting, _MOST_PENDING - len(pending)):
                future = pool.submit(cohort, plan.datasets[cohort[0].setting.fingerprint])
                pending[future] = cohort
                future.add_done_callback(ended.put)
            if not pending:
                return
            cohort = pending.pop(future := ended.get())
            yield from zip(cohort, pool.endings(future, cohort), strict=True)


def cohorts(runs: Sequence[Run]) -> Iterator[list[Run]]:
    """Runs go alone, but for the clustering runs of one stream on a GPU: one would not fill it."""
    for (setting, _, device), group in groupby(runs, lambda r: (r.setting, r.seed, r.device)):
        together = device == "cuda" and installed().protocols[setting.protocol].clustering
        while cohort := list(islice(group, _RUNS_PER_LAUNCH if together else 1)):
            yield cohort


class _Here:
    """This machine, with the methods of a `Cluster`."""

    def __init__(self, jobs: int, terms: Terms) -> None:
        self._threads, self._workers = ThreadPoolExecutor(jobs), Workers(terms)

    def submit(self, cohort: list[Run], dataset: Dataset) -> Future[list[Ending]]:
        return self._threads.submit(self._workers.do, cohort, dataset)

    def endings(self, future: Future[list[Ending]], cohort: list[Run]) -> list[Ending]:
        return future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._workers.close()
        self._threads.shutdown()
