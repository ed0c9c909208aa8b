"""Every use of a private interface of loky, joblib's process pool. joblib has an upper bound."""

import re
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from joblib.externals.loky.backend import resource_tracker


def start_resource_tracker() -> None:
    """Start it so that it survives a closed terminal. By itself it ignores SIGINT and SIGTERM."""
    if sys.platform != "win32":
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP, signal.SIGQUIT])
        try:
            resource_tracker.ensure_running()  # A new process inherits the blocked signals.
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def temporary_folder(parent: str | None) -> Iterator[Path]:
    """A temporary folder that the resource tracker removes if this process is killed."""
    start_resource_tracker()
    with TemporaryDirectory(prefix="dendsom-", dir=parent) as folder:
        resource_tracker.register(folder, "folder")
        yield Path(folder)
    resource_tracker.unregister(folder, "folder")


def spawn(executor: ProcessPoolExecutor) -> None:
    """Start an executor's process without submitting a task.

    loky replaces a process that has grown by 300 MB since its first task. After an empty first
    task, the memory of the first run would count as such growth.
    """
    executor._ensure_executor_running()
    # No work is lost when a process is replaced.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


def exit_status(error: BrokenProcessPool) -> str:
    """Such as "SIGKILL" or "EXIT(7)". loky reports it only in the error's message."""
    status = re.search(r"SIG[A-Z]+|EXIT\(\d+\)", str(error))
    return status[0] if status else "no status"
