"""The inside of a worker process."""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache, partial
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


@dataclass(frozen=True)
class Terms:
    """What holds for all runs of a plan."""

    plugin_files: tuple[PluginFile, ...]
    versions: dict[str, str]
    timeout: float | None
    save_models: bool


def start(parent: int) -> None:
    """Leave Ctrl-C to the parent, and on Linux do not outlive it, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tqdm.set_lock(threading.RLock())  # Its usual one is a semaphore, which a kill would leak.
    if sys.platform == "linux":
        end_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
        end_with_parent()
        # A fork that outlived this process would hold its pipes open, and so hide its death.
        os.register_at_fork(after_in_child=end_with_parent)
    if os.getppid() != parent:
        os._exit(1)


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
