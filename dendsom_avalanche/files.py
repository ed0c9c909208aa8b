"""What the readers and writers of files share."""

import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np

from dendsom_avalanche.errors import InputError, one_line


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file so that a kill or a full disk does not cost the one before it."""
    draft = path.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def open_npz(path: Path | BinaryIO, most_bytes: int) -> Iterator[Any]:
    """Its arrays by name. Nothing is unpickled, or unpacked beyond the limit."""
    try:
        with ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()), most_bytes)
        if not isinstance(path, Path):
            path.seek(0)
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays
    except InputError:
        raise
    except (BadZipFile, EOFError, MemoryError, ValueError, zlib.error) as error:
        hint = "; store text with .astype(str)" * ("allow_pickle" in str(error))
        raise InputError(f"{path} cannot be read as .npz ({one_line(error)}){hint}") from error


def check_size(path: object, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise InputError(f"{path} would take {size:,} bytes, beyond the limit of {most_bytes:,}")


def check_format(path: object, found: Any, newest: int) -> None:
    if found not in range(1, newest + 1):
        raise InputError(
            f"{path} has format {found}, and this version reads up to {newest}; upgrade"
        )
