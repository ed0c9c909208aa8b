"""The inside of a worker process."""

import ctypes
import faulthandler
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import joblib
from tqdm import tqdm

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, PluginFile, installed, plugin_files
from dendsom_avalanche.runner.attempt import Failure, Success, attempt
from dendsom_avalanche.runner.keys import Versions

_PR_SET_PDEATHSIG = 1
_own_versions = Versions()
_watchdogs: list[subprocess.Popen[bytes]] = []


@dataclass(frozen=True)
class Terms:
    """What holds for all runs of a plan."""

    plugin_files: tuple[PluginFile, ...]
    versions: dict[str, str]
    timeout: float | None
    save_models: bool
    uses_gpu: bool
    uses_torch: bool


def start(parent: int) -> None:
    """Leave Ctrl-C to the parent, and on Linux do not outlive it, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # Its usual one is a semaphore, which a kill would leak.
    # loky has made its own the default, with which a `DataLoader` cannot start workers.
    multiprocessing.set_start_method(multiprocessing.get_all_start_methods()[0], force=True)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        _end_descendants_too()
    if os.getppid() != parent:
        os._exit(1)


def _end_descendants_too() -> None:
    """However this process ends, a pipe closes, and a shell then kills its process group."""
    os.setsid()
    watchdog = subprocess.Popen(["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE)
    _watchdogs.append(watchdog)
    assert watchdog.stdin
    os.register_at_fork(after_in_child=watchdog.stdin.close)  # Or a fork would keep it open.


def work(cohort: list[Run], data: Path, terms: Terms, last_words: Path) -> Success | Failure:
    """If the process crashes or passes its time, it leaves its stack in `last_words`."""
    with last_words.open("w") as log, plugin_files(terms.plugin_files):
        if difference := _difference(cohort, terms.versions):
            return Failure(difference)

        def start_clock() -> None:
            if terms.timeout:  # This ends even code that never lets go of the interpreter.
                faulthandler.dump_traceback_later(terms.timeout * len(cohort), exit=True, file=log)

        faulthandler.enable(log)
        try:
            model_file = last_words.with_suffix(".npz") if terms.save_models else None
            return attempt(cohort, _mapped(data), start_clock, model_file)
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.enable()


@lru_cache(maxsize=1)  # Runs come dataset by dataset.
def _mapped(path: Path) -> Dataset:
    return joblib.load(path, mmap_mode="r")


def _difference(cohort: list[Run], planned: dict[str, str]) -> str | None:
    """Why this process would not compute what the runs' keys stand for."""
    for run in cohort:
        try:
            own = _own_versions.behind(run.setting, run.entry, run.metrics)
        except InputError as error:
            return "; ".join([f"on the worker: {error}", *installed().failures])
        for name, version in own.items():
            if version != planned.get(name):
                return f"the worker has {name} {version}, but the run is for {planned.get(name)}"
    return None
