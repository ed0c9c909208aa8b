"""The code that runs inside a worker process."""

import ctypes
import faulthandler
import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import joblib
from tqdm import tqdm

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.experiments.kinds import ExperimentKind
from dendsom_avalanche.experiments.options import Status
from dendsom_avalanche.experiments.quiet import quiet_avalanche
from dendsom_avalanche.files import atomic_write
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, PluginFile, installed, plugin_files
from dendsom_avalanche.runner.attempt import Failure, Outcome, Outputs, attempt
from dendsom_avalanche.runner.keys import Versions

ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
    "VECLIB_MAXIMUM_THREADS": "1",
    # By default glibc returns large tensors to the system after each step, and a convolution then
    # spends a fifth of its time on page faults.
    "MALLOC_MMAP_THRESHOLD_": str(1 << 26),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 28),
}

_PR_SET_PDEATHSIG = 1
_own_versions = Versions()
_watchdogs: list[subprocess.Popen[bytes]] = []


class WorkerConfig(NamedTuple):
    """The options that all runs of a plan share."""

    plugin_files: tuple[PluginFile, ...]
    versions: dict[str, str]
    timeout: float | None
    outputs: Outputs
    uses_gpu: bool


def initialize(parent: int, kind: ExperimentKind | None) -> None:
    """Ignore Ctrl-C, exit with the parent on Linux, and import the experiment's libraries."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.breakpointhook is sys.__breakpointhook__ and not os.environ.get("PYTHONBREAKPOINT"):
        sys.breakpointhook = _refuse_breakpoint
    # Our notices, such as that kernels are being compiled, are for the terminal and no run's log.
    logging.getLogger("dendsom_avalanche").addHandler(
        logging.StreamHandler(os.fdopen(os.dup(2), "w"))
    )
    tqdm.set_lock(threading.RLock())  # The default is a semaphore, which SIGKILL would leak.
    # loky makes its own start method the default, and a `DataLoader` cannot start workers with it.
    # Forked workers need no pickling, which a class from a plugin file would fail.
    multiprocessing.set_start_method("fork" if sys.platform == "linux" else "spawn", force=True)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        _kill_descendants_on_exit()
    if os.getppid() != parent:
        os._exit(1)
    if kind:
        with suppress(Exception), quiet_avalanche():  # If the import fails, each run reports that.
            kind.load()


def _kill_descendants_on_exit() -> None:
    """Start a shell that waits on a pipe from this process, then kills their process group."""
    os.setsid()
    watchdog = subprocess.Popen(["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE)
    _watchdogs.append(watchdog)
    assert watchdog.stdin
    os.register_at_fork(after_in_child=watchdog.stdin.close)  # A fork must not hold the pipe.


def work(runs: list[Run], dataset_file: Path, config: WorkerConfig, crash_log: Path) -> Outcome:
    """Attempt runs. On a crash or a timeout, the stack trace is written to `crash_log`."""
    with crash_log.open("w") as log, plugin_files(config.plugin_files):
        if mismatch := _version_mismatch(runs, config.versions):
            return Failure(mismatch)

        def start_timer() -> None:
            if config.timeout:  # faulthandler also stops code that never releases the GIL.
                faulthandler.dump_traceback_later(config.timeout * len(runs), exit=True, file=log)

        def report(status: Status) -> None:
            with suppress(OSError), atomic_write(status_file(crash_log)) as file:
                file.write(describe(runs[0], status).encode())

        faulthandler.enable(log)
        try:
            return attempt(runs, _load_dataset(dataset_file), config.outputs, start_timer, report)
        finally:
            status_file(crash_log).unlink(missing_ok=True)
            faulthandler.cancel_dump_traceback_later()
            faulthandler.enable()


def status_file(crash_log: Path) -> Path:
    """It holds one line on how far the worker's run has come."""
    return crash_log.with_suffix(".status")


def describe(run: Run, status: Status) -> str:
    return f"{run.entry.method}, {run.setting.scenario}, seed {run.seed}: {status}"


def _refuse_breakpoint(*_: object, **__: object) -> None:
    raise InputError("it reached a breakpoint(); add --debug to stop there")


@lru_cache(maxsize=1)  # A plan's runs are ordered by dataset.
def _load_dataset(path: Path) -> Dataset:
    return joblib.load(path, mmap_mode="r")


def _version_mismatch(runs: list[Run], planned: dict[str, str]) -> str | None:
    """Describe a plugin or library of this worker that differs from the planned one, if any."""
    for run in runs:
        try:
            own = _own_versions.used_by(run.setting, run.entry)
            modules = map(installed().metrics.module_of, run.metric_keys)
            own |= {module: _own_versions[module] for module in modules}
        except InputError as error:
            return "; ".join([f"on the worker: {error}", *installed().failures])
        for name, version in own.items():
            if version != planned.get(name):
                return f"the worker has {name} {version}, but the run is for {planned.get(name)}"
    return None
