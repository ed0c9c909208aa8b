"""Runs on a Dask cluster. Datasets and plugin files travel with the work, and results come back."""

import multiprocessing
import secrets
import threading
import warnings
from contextlib import suppress
from typing import Any

from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset
from dendsom_avalanche.runner.attempt import Ending, Failure
from dendsom_avalanche.runner.worker import Terms
from dendsom_avalanche.runner.workers import Workers

# In a Dask worker: the processes of each command that it serves. Runs cannot share its threads,
# since they seed global generators, and may crash.
_serving: dict[str, Workers] = {}
_lock = threading.Lock()


class Cluster:
    def __init__(self, address: str, terms: Terms) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from error
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._terms, self._command = terms, secrets.token_hex(8)
        self._sent: dict[str, Any] = {}

    def submit(self, cohort: list[Run], dataset: Dataset) -> Any:
        if dataset.fingerprint not in self._sent:
            # As a task, and not scattered, it outlives the workers that hold it.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                self._sent[dataset.fingerprint] = self._client.submit(_keep, dataset, pure=False)
        job = self._command, self._terms, cohort, self._sent[dataset.fingerprint]
        return self._client.submit(_do, *job, pure=False)

    def endings(self, future: Any, cohort: list[Run]) -> list[Ending]:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return [Ending(Failure("one Dask worker after another died under it"))] * len(cohort)
        except Exception as error:
            raise InputError(f"the cluster failed: {one_line(error)}") from error

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(list(self._sent.values()))  # And so all runs that need them.
                self._client.run(_dismiss, self._command, on_error="ignore")
        self._client.close()


def _keep(dataset: Dataset) -> Dataset:
    return dataset


def _do(command: str, terms: Terms, cohort: list[Run], dataset: Dataset) -> list[Ending]:
    from distributed import get_worker

    with _lock:
        if command not in _serving:
            # A daemon may have no children, lest they be orphaned. Ours end with their parent.
            multiprocessing.current_process().daemon = False
            _serving[command] = Workers(terms, get_worker().local_directory)
    return _serving[command].do(cohort, dataset)


def _dismiss(command: str) -> None:
    if workers := _serving.pop(command, None):
        workers.close()
