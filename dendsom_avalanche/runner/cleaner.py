"""loky's resource tracker, which removes temporary folders once their owner is gone."""

import signal
import sys

from joblib.externals.loky.backend import resource_tracker


def start_cleaner() -> None:
    """Start it so that it outlasts a closed terminal. It ignores only Ctrl-C and kill."""
    if sys.platform != "win32":
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP, signal.SIGQUIT])
        try:
            resource_tracker.ensure_running()  # A new process inherits the blocked signals.
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
