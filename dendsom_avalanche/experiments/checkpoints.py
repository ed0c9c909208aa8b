"""A long run's state after its latest task, in the user's private cache. It is a pickle."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from dendsom_avalanche import disk
from dendsom_avalanche.errors import InputError, one_line
from dendsom_avalanche.experiments import pickling
from dendsom_avalanche.files import atomic_write

LONG_SECONDS = 2
_MAX_SHARE = 0.2  # Of a run's time, which matters with a large state and many short tasks.
_KEPT_SECONDS = 30 * 24 * 3600
_USER = os.getuid() if hasattr(os, "getuid") else 0


class Checkpoints:
    """A run goes on without checkpoints if they fail. What is printed here goes to its log."""

    def __init__(self, key: str | None, shared: list[Any], device: str) -> None:
        self._shared, self._device = shared, device
        self._due = time.monotonic() + LONG_SECONDS
        self._file: Path | None = None
        with suppress(InputError):
            self._file = disk.cache_folder() / f"checkpoints-{_USER}" / key / "run" if key else None

    def load(self) -> Any:
        """Return the saved state, or None."""
        if not self._file or not os.access(self._file, os.R_OK):
            return None
        try:
            with self._file.open("rb") as file:
                if os.fstat(file.fileno()).st_uid != _USER:  # The cache may be a shared folder.
                    raise InputError("another user wrote it")
                state = pickling.load(file, self._shared)
        except Exception as error:
            print(f"Starting afresh, since the checkpoint cannot be read: {one_line(error)}")
            return None
        self._due = 0
        return state

    def save(self, state: Any) -> None:
        if not self._file or (start := time.monotonic()) < self._due:
            return
        try:
            self._file.parents[1].mkdir(mode=0o700, exist_ok=True)
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            with atomic_write(self._file) as file:
                pickling.dump(state, file, self._shared, self._device)
        except Exception as error:
            print(f"This run has no more checkpoints: {one_line(error)}")
            self._due = float("inf")
        else:
            self._due = start + (time.monotonic() - start) / _MAX_SHARE

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Delete the checkpoint, and those of runs that were stopped a month ago."""
        if not self._file or kind is KeyboardInterrupt:
            return
        shutil.rmtree(self._file.parent, ignore_errors=True)
        with suppress(OSError):
            for folder in self._file.parents[1].iterdir():
                if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    shutil.rmtree(folder)
