"""What the readers and writers of files share."""

import codecs
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np

from dendsom_avalanche.errors import InputError, one_line

_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "cp1252")  # Guessing among more garbles labels.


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


def decode(data: bytes, source: object) -> tuple[str, str]:
    """Return the text and its encoding: UTF-16 if a byte-order mark says so, UTF-8, or cp1252."""
    from bs4 import UnicodeDammit

    if data in (b"", codecs.BOM_UTF8):  # It would log a warning.
        return "", "utf-8"
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    encoding = decoded.original_encoding or "utf-8"
    if encoding not in _ENCODINGS or decoded.contains_replacement_characters:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or cp1252")
    return decoded.unicode_markup or "", encoding


def check_size(path: object, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise InputError(f"{path} would take {size:,} bytes, beyond the limit of {most_bytes:,}")


def check_format(path: object, found: Any, newest: int) -> None:
    if found not in range(1, newest + 1):
        raise InputError(
            f"{path} has format {found}, and this version reads up to {newest}; upgrade"
        )
