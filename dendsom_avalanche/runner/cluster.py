"""Executes runs on a Dask cluster. Datasets and plugin files are sent with the tasks."""

import multiprocessing
import secrets
import threading
import time
import warnings
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.experiments.kinds import ExperimentKind
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset
from dendsom_avalanche.runner.attempt import Failure, Outcome
from dendsom_avalanche.runner.store import Store
from dendsom_avalanche.runner.worker import WorkerConfig
from dendsom_avalanche.runner.workers import Workers

_POLL_SECONDS = 5

# Inside a Dask worker: the child processes of each client. Runs cannot execute in Dask's own
# threads, because they seed global generators and may crash.
_workers: dict[str, Workers] = {}
_lock = threading.Lock()


class Cluster:
    """It connects on the first `submit`, so a finished suite needs no scheduler."""

    def __init__(self, address: str, kind: ExperimentKind) -> None:
        self._address, self._kind, self._id = address, kind, secrets.token_hex(8)
        self._datasets: dict[str, Any] = {}
        self._statuses: list[str] = []
        self._next_poll = time.monotonic() + _POLL_SECONDS

    @cached_property
    def _client(self) -> Any:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError('--scheduler needs Dask: pip install "dask[distributed]"') from error
        try:
            return Client(self._address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {self._address}: {error}"
            ) from error

    def submit(self, runs: list[Run], dataset: Dataset, config: WorkerConfig) -> Any:
        if (key := dataset.fingerprint) not in self._datasets:
            # Unlike scattered data, a task's result is recomputed if its worker dies.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                self._datasets[key] = self._client.submit(_identity, dataset, pure=False)
        self._store = Store(config.outputs.folder)
        arguments = self._id, self._kind, runs, self._datasets[key], config
        return self._client.submit(_run, *arguments, pure=False)

    def outcomes(self, future: Any, runs: list[Run]) -> list[Outcome]:
        from distributed import KilledWorker

        try:
            outcomes, files = future.result()
        except KilledWorker:
            return [Failure("several Dask workers died while running it")] * len(runs)
        except Exception as error:
            raise InputError(f"the cluster failed: {one_line(error)}") from error
        for name, content in files.items():
            self._store.write(name, content)
        return outcomes

    def statuses(self) -> list[str]:
        if time.monotonic() > self._next_poll:
            with suppress(OSError):
                found = self._client.run(_statuses, self._id, on_error="ignore")
                self._statuses = [line for lines in found.values() for line in lines]
            self._next_poll = time.monotonic() + _POLL_SECONDS
        return self._statuses

    def close(self) -> None:
        if "_client" not in vars(self):
            return
        if self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(list(self._datasets.values()))  # This cancels their runs too.
                self._client.run(_close_workers, self._id, on_error="ignore")
        self._client.close()


def _identity(dataset: Dataset) -> Dataset:
    return dataset


def _run(
    client: str, kind: ExperimentKind, runs: list[Run], dataset: Dataset, config: WorkerConfig
) -> tuple[list[Outcome], dict[str, bytes]]:
    """Also return the files that the runs wrote, since no file system need be shared."""
    from distributed import get_worker

    with _lock:
        if client not in _workers:
            # multiprocessing forbids a daemon to have children, which could be left as orphans.
            # Ours exit with their parent.
            multiprocessing.current_process().daemon = False
            _workers[client] = Workers(kind, get_worker().local_directory)
    with TemporaryDirectory(dir=get_worker().local_directory) as name:
        outputs = config.outputs._replace(folder=(out := Path(name)))
        outcomes = _workers[client].run(runs, dataset, config._replace(outputs=outputs))
        files = (path for path in out.rglob("*") if path.is_file())
        return outcomes, {path.relative_to(out).as_posix(): path.read_bytes() for path in files}


def _statuses(client: str) -> list[str]:
    return workers.statuses() if (workers := _workers.get(client)) else []


def _close_workers(client: str) -> None:
    if workers := _workers.pop(client, None):
        workers.close()
