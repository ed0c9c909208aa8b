"""Helpers for reading and writing files."""

import codecs
import math
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from dendsom_avalanche.errors import InputError, one_line

_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "cp1252")  # Guessing among more garbles labels.


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write a file atomically, so that a kill or a full disk leaves the old one intact."""
    temporary = path.with_name(f".{secrets.token_hex(4)}.part")
    try:
        with temporary.open("xb") as file:
            yield file
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def open_npz(path: Path | BinaryIO, max_bytes: float = math.inf) -> Iterator[NpzFile]:
    """Open an .npz without unpickling, if it decompresses to at most `max_bytes`."""
    try:
        with ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()), max_bytes)
        if not isinstance(path, Path):
            path.seek(0)
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays
    except InputError:
        raise
    except (BadZipFile, EOFError, MemoryError, ValueError, zlib.error) as error:
        hint = "; store text with .astype(str)" if "allow_pickle" in str(error) else ""
        raise InputError(f"{path} cannot be read as .npz ({one_line(error)}){hint}") from error


def decode(data: bytes, source: object, hint: str = "") -> tuple[str, str]:
    """Return the text and its encoding: UTF-16 if a byte-order mark says so, UTF-8, or cp1252."""
    from bs4 import UnicodeDammit

    if data in (b"", codecs.BOM_UTF8):  # UnicodeDammit logs a warning for empty text.
        return "", "utf-8"
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    encoding = decoded.original_encoding or "utf-8"
    if encoding not in _ENCODINGS or decoded.contains_replacement_characters:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or cp1252{hint}")
    return decoded.unicode_markup or "", encoding


def check_size(path: object, size: int, limit: float, hint: str = "") -> None:
    if size > limit:
        raise InputError(f"{path} would take {size:,} bytes, beyond the limit of {limit:,}{hint}")


def check_format(path: object, version: object, newest: int) -> None:
    if version not in range(1, newest + 1):
        raise InputError(
            f"{path} has format {version}, and this version reads up to {newest}; upgrade"
        )
