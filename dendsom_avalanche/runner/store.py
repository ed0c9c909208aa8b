"""Records on disk. Each invocation appends to files of its own, so folders merge by copying."""

import fnmatch
import gc
import json
import logging
import re
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.files import atomic_write, check_format
from dendsom_avalanche.records import Record, canonical
from dendsom_avalanche.runner.machine import describe_machine

FORMAT = 2

_log = logging.getLogger(__name__)


class Store:
    """An output folder, which other commands may be using too. The constructor writes nothing."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self._own: dict[str, Path] = {}  # A file for each kind of machine.
        self._added: list[Record] = []
        self._others: dict[Path, tuple[int, list[Record]]] = {}

    def records(self) -> list[Record]:
        """Return all records. A file is read again only if its size has changed."""
        for path in set(_files_below(self.out / "records")) - set(self._own.values()):
            size = path.stat().st_size
            if path not in self._others or self._others[path][0] != size:
                self._others[path] = size, _read_file(path)
        found = (record for _, records in self._others.values() for record in records)
        return [*found, *self._added]

    def check_writable(self) -> None:
        with self._writing("records") as folder, TemporaryFile(dir=folder):
            pass

    def append(self, record: Record) -> None:
        header = canonical({"dendsom_records": FORMAT, **(record.machine or describe_machine())})
        lines = [record.model_dump_json(exclude_defaults=True)]
        with self._writing("records") as folder:
            if header not in self._own:
                now = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
                self._own[header] = folder / f"{now}-{secrets.token_hex(4)}.jsonl"
            with self._own[header].open("a", encoding="utf-8") as file:
                file.write("\n".join(lines if file.tell() else [header, *lines]) + "\n")
        self._added.append(record)

    def write(self, name: str, content: str | bytes) -> Path:
        """Write a file in the folder atomically."""
        path = self.out / name
        with self._writing(Path(name).parent), atomic_write(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return path

    @contextmanager
    def _writing(self, folder: Path | str) -> Iterator[Path]:
        try:
            (self.out / folder).mkdir(parents=True, exist_ok=True)
            yield self.out / folder
        except OSError as error:
            raise InputError(
                f"cannot write results to {self.out}: {error.strerror}; those written are kept"
            ) from error


class UnrecordedStore(Store):
    """For `--debug`, whose times include the breakpoints. It keeps its records in memory."""

    def records(self) -> list[Record]:
        return self._added

    def append(self, record: Record) -> None:
        self._added.append(record)

    def check_writable(self) -> None:
        """Do nothing: no records are written."""


def read_records(sources: Iterable[Path]) -> Iterator[Record]:
    """Yield the records in the given files, and in all files below the given folders."""
    for source in sources:
        if not source.exists():
            raise InputError(f"{source} does not exist")
        for path in _files_below(source) if source.is_dir() else [source]:
            yield from _read_file(path, is_named=path == source)


def _files_below(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in folder.walk():
        if "records" in folders and "runs" in folders:  # It holds the methods' own files.
            folders.remove("runs")
        files += [parent / name for name in fnmatch.filter(names, "[!.]*.jsonl")]
    return sorted(files)


def _read_file(path: Path, is_named: bool = False) -> list[Record]:
    # Records have no reference cycles, and garbage collection would take most of the time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return list(_parse(path, is_named))
    finally:
        if was_collecting:
            gc.enable()


def _parse(path: Path, is_named: bool) -> Iterator[Record]:
    """Files may have been concatenated, so any line can be a header. Damaged lines are skipped."""
    header, damaged = None, []
    with path.open(encoding="utf-8", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                record = Record.model_validate_json(line)
            except ValueError:
                record = None
            if record and header:
                vars(record)["machine"] = header  # Shared, and far cheaper than a copy.
                yield record
            elif found := _header_in(line):
                check_format(path, found["dendsom_records"], FORMAT)
                header = found
            elif not line.strip() or not line.endswith("\n"):
                continue  # The writer was killed, or is still writing.
            elif header:
                damaged.append(number)
            elif is_named:
                raise InputError(f"{path} is not a file of records: its first line names no format")
            else:
                _log.warning("warning: skipping %s, which is not a file of records", path)
                return
    if damaged:
        lines = f"line {damaged[0]}" + (f" and {len(damaged) - 1:,} more" if damaged[1:] else "")
        _log.warning("warning: %s, %s: skipping what is not a valid record", path, lines)


def _header_in(line: str) -> dict[str, Any] | None:
    """A header may follow a byte-order mark, or the truncated last line of a previous file."""
    end = line.rfind('"dendsom_records"')
    for start in (brace.start() for brace in re.finditer("{", line[: max(end, 0)])):
        with suppress(ValueError):
            if "dendsom_records" in (header := json.loads(line[start:])):
                return header
    return None
