"""Records on disk. Each invocation appends to a file of its own, so folders merge by copying."""

import json
import platform
import secrets
import time
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from joblib import cpu_count

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels.devices import gpu_name
from dendsom_avalanche.records import Record
from dendsom_avalanche.runner.keys import library_versions

FORMAT = 1


class RecordFile:
    """This invocation's file, made when the first record comes."""

    def __init__(self, out: Path, uses_gpu: bool = False) -> None:
        self._gpu = gpu_name() if uses_gpu else None
        name = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}.jsonl"
        self._path = out / "records" / name
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch()
            self._path.unlink()
        except OSError as error:
            raise InputError(f"cannot write results to {out}: {error.strerror}") from error

    def append(self, record: Record) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            if file.tell() == 0:
                file.write(
                    json.dumps({"dendsom_records": FORMAT, **_provenance(), "gpu": self._gpu})
                    + "\n"
                )
            file.write(record.model_dump_json(exclude_defaults=True) + "\n")


def read_records(places: Iterable[Path]) -> Iterator[Record]:
    """The records in some files, and anywhere below some folders."""
    for place in places:
        if not place.exists():
            raise InputError(f"{place} does not exist")
        for path in sorted(place.rglob("[!.]*.jsonl")) if place.is_dir() else [place]:
            yield from _read_file(path)


def _read_file(path: Path) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        for position, (number, line) in enumerate(lines):
            try:
                content = Record.model_validate_json(line) if position else json.loads(line)
            except ValueError as error:
                if not line.endswith("\n"):  # The writer was killed, or is still at work.
                    return
                raise InputError(f"{path}, line {number}: not a valid record") from error
            if position:
                yield content
            else:
                _check_header(content, path)


def _check_header(header: Any, path: Path) -> None:
    found = header.get("dendsom_records") if isinstance(header, dict) else None
    if found is None:
        raise InputError(f"{path} is not a file of records: its first line names no format")
    if found != FORMAT:
        raise InputError(f"{path} has format {found}, and this version reads {FORMAT}; upgrade")


def _provenance() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "version": version("dendsom-avalanche"),
        "python": platform.python_version(),
        "libraries": library_versions(),
        "system": f"{platform.system()} {platform.machine()}",
        "processor": next(names, None) or platform.processor(),
        "cores": cpu_count(),
    }
