"""Manages worker processes. Each executes one task at a time, so a crash fails only that task."""

import os
import threading
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from dendsom_avalanche import disk
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.experiments.kinds import ExperimentKind
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset
from dendsom_avalanche.runner import worker
from dendsom_avalanche.runner.attempt import Failure, Outcome, split_on_failure
from dendsom_avalanche.runner.gpus import usable_gpus
from dendsom_avalanche.runner.loky_internals import exit_status, spawn, temporary_folder
from dendsom_avalanche.runner.worker import WorkerConfig

_DETERMINISTIC_CUBLAS = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
_IDLE_SECONDS = 300  # On a cluster, only this timeout stops the workers of a killed command.


class Workers:
    """One process for each thread that calls `run`. All memory-map one copy of each dataset."""

    def __init__(self, kind: ExperimentKind, temp_dir: str | None = None) -> None:
        self._kind, self._lock, self._closed = kind, threading.Lock(), False
        self._temp_dir, self._cleanup = temp_dir, ExitStack()
        self._folder = self._cleanup.enter_context(temporary_folder(temp_dir))
        self._ranks: dict[int, int] = {}  # From a thread's identifier to its worker's number.
        self._executors: dict[int, ProcessPoolExecutor] = {}

    def start(self, count: int) -> None:
        """Start CPU workers before their first task, and return while they import libraries."""
        for rank in range(count):
            self._executor(rank, uses_gpu=False)

    def run(self, runs: list[Run], dataset: Dataset, config: WorkerConfig) -> list[Outcome]:
        with self._lock:
            rank = self._ranks.setdefault(threading.get_ident(), len(self._ranks))
            dataset_file = self._dump(dataset)
        return split_on_failure(runs, partial(self._attempt, rank, dataset_file, config))

    def statuses(self) -> list[str]:
        """A line for each run that is under way and reports its progress."""
        lines = []
        for file in sorted(self._folder.glob("*.status")):
            with suppress(FileNotFoundError):
                lines.append(file.read_text("utf-8"))
        return lines

    def close(self) -> None:
        with self._lock, self._cleanup:
            self._closed = True
            for executor in self._executors.values():
                executor.shutdown(kill_workers=True)

    @cached_property
    def _folder_on_disk(self) -> Path:
        parent = self._temp_dir or str(disk.cache_folder())
        return self._cleanup.enter_context(temporary_folder(parent))

    def _dump(self, dataset: Dataset) -> Path:
        is_large = disk.is_large(dataset.train_x.nbytes + dataset.test_x.nbytes)
        path = (self._folder_on_disk if is_large else self._folder) / dataset.fingerprint
        if not path.exists():
            try:
                Path(joblib.dump(dataset, path.with_suffix(".part"))[0]).rename(path)
            except OSError as error:
                raise InputError(
                    f"cannot put the dataset in {path.parents[1]} for the workers: {error}"
                ) from error
        return path

    def _attempt(
        self, rank: int, dataset_file: Path, config: WorkerConfig, runs: list[Run]
    ) -> Outcome:
        crash_log = self._folder / f"{rank}.log"
        task = worker.work, runs, dataset_file, config, crash_log
        try:
            future = self._executor(rank, config.uses_gpu).submit(*task)
        except BrokenProcessPool:  # The process died during the previous task, or since.
            future = self._executor(rank, config.uses_gpu, restart=True).submit(*task)
        try:
            outcome = future.result()
        except BrokenProcessPool as error:
            stack = crash_log.read_text(errors="replace") if crash_log.exists() else ""
            crash_log.unlink(missing_ok=True)
            worker.status_file(crash_log).unlink(missing_ok=True)
            return Failure(_crash_message(exit_status(error), stack, config.timeout), stack)
        if isinstance(outcome, Failure) and runs[0].device == "cuda":
            # Some CUDA errors are sticky: every later call in that process would fail.
            with self._lock:
                self._executors.pop(rank).shutdown(kill_workers=True)
        return outcome

    def _executor(self, rank: int, uses_gpu: bool, restart: bool = False) -> ProcessPoolExecutor:
        with self._lock:
            if self._closed:
                raise RuntimeError("the workers have been closed")
            if restart or rank not in self._executors:
                env = worker.ENVIRONMENT | {"TMPDIR": str(self._folder)}
                if uses_gpu and (ids := usable_gpus(self._kind.needs_torch).ids):
                    env |= {"CUDA_VISIBLE_DEVICES": ids[rank % len(ids)], **_DETERMINISTIC_CUBLAS}
                self._executors[rank] = ProcessPoolExecutor(
                    max_workers=1,
                    timeout=_IDLE_SECONDS,
                    initializer=worker.initialize,
                    initargs=(os.getpid(), self._kind),
                    env=env,
                )
                spawn(self._executors[rank])
            return self._executors[rank]


def _crash_message(status: str, stack: str, timeout: float | None) -> str:
    if stack.startswith("Timeout"):
        return f"it passed the timeout of {timeout:g} s"
    if status == "SIGKILL":
        return "its worker was killed (SIGKILL), most likely for lack of memory"
    return f"it crashed its worker ({status})"
