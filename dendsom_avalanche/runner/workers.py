"""Worker processes, from outside. Each does one run at a time, so a crash costs only that."""

import os
import re
import threading
import warnings
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from joblib.externals.loky.backend import resource_tracker

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset
from dendsom_avalanche.runner import worker
from dendsom_avalanche.runner.attempt import Ending, Failure, Success, endings
from dendsom_avalanche.runner.cleaner import start_cleaner
from dendsom_avalanche.runner.gpus import usable_gpus

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
_ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"
_REPEATABLE_CUBLAS = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
# Or glibc hands back a step's large tensors, and a convolution spends a fifth on page faults.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(1 << 26), "MALLOC_TRIM_THRESHOLD_": str(1 << 28)}
_IDLE_SECONDS = 300  # On a cluster, nothing else ends those of a command that was killed.


class Workers:
    """A process for each thread that calls `do`. All map one read-only copy of a dataset."""

    def __init__(self, terms: worker.Terms, scratch_in: str | None = None) -> None:
        self._terms, self._lock, self._closed = terms, threading.Lock(), False
        start_cleaner()
        self._scratch = TemporaryDirectory(prefix="dendsom-", dir=scratch_in)
        self._folder = Path(self._scratch.name)
        resource_tracker.register(self._scratch.name, "folder")  # In case of a kill.
        self._cards = cycle(usable_gpus(terms.uses_torch).cards if terms.uses_gpu else [])
        self._card_of: dict[int, str | None] = {}
        self._processes: dict[int, ProcessPoolExecutor] = {}
        # Between runs, loky replaces a process that has grown by 300 MB. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

    def do(self, cohort: list[Run], dataset: Dataset) -> list[Ending]:
        return endings(cohort, partial(self._attempt, data=self._shared(dataset)))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.shutdown(kill_workers=True)
            self._scratch.cleanup()
            resource_tracker.unregister(self._scratch.name, "folder")

    def _shared(self, dataset: Dataset) -> Path:
        path = self._folder / dataset.fingerprint
        with self._lock:
            if not path.exists():
                try:
                    Path(joblib.dump(dataset, path.with_suffix(".part"))[0]).rename(path)
                except OSError as error:
                    raise InputError(
                        f"cannot put the dataset in {self._folder.parent} for the workers: {error}"
                    ) from error
        return path

    def _attempt(self, cohort: list[Run], data: Path) -> Success | Failure:
        log = self._folder / f"{threading.get_ident()}.log"
        job = worker.work, cohort, data, self._terms, log
        try:
            future = self._process().submit(*job)
        except BrokenProcessPool:  # It ended with the run before, or since.
            future = self._process(anew=True).submit(*job)
        try:
            outcome = future.result()
        except BrokenProcessPool as error:
            stack = log.read_text(errors="replace") if log.exists() else ""
            log.unlink(missing_ok=True)
            return Failure(self._cause_of_death(str(error), stack), stack)
        if isinstance(outcome, Failure) and cohort[0].device == "cuda":
            # After some errors, CUDA fails all that the process asks of it.
            with self._lock:
                self._processes.pop(threading.get_ident()).shutdown(kill_workers=True)
        return outcome

    def _process(self, anew: bool = False) -> ProcessPoolExecutor:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise RuntimeError("the workers have been closed")
            if anew or thread not in self._processes:
                self._processes[thread] = ProcessPoolExecutor(
                    max_workers=1,
                    timeout=_IDLE_SECONDS,
                    initializer=worker.start,
                    initargs=(os.getpid(),),
                    env=self._environment(thread),
                )
            return self._processes[thread]

    def _environment(self, thread: int) -> dict[str, str]:
        """Workers take the cards in turn. Their temporary files go with the scratch folder."""
        if thread not in self._card_of:
            self._card_of[thread] = next(self._cards, None)
        card = self._card_of[thread]
        gpu = {"CUDA_VISIBLE_DEVICES": card, **_REPEATABLE_CUBLAS} if card else {}
        return _ONE_THREAD | _KEEP_MEMORY | gpu | {"TMPDIR": self._scratch.name}

    def _cause_of_death(self, report: str, stack: str) -> str:
        if stack.startswith("Timeout"):
            return f"it passed the timeout of {self._terms.timeout:g} s"
        status = re.search(r"SIG[A-Z]+|EXIT\(\d+\)", report)
        if status and status[0] == "SIGKILL":
            return "its worker was killed (SIGKILL), most likely for lack of memory"
        return f"it crashed its worker ({status[0] if status else 'no status'})"
