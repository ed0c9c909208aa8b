"""CSV and other delimited text, parsed into string columns by Arrow."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv

from dendsom_avalanche.data.own.cells import Table, first_true
from dendsom_avalanche.data.own.header import MAX_HEADER_ROWS, Header, find_header
from dendsom_avalanche.data.own.raw import RawData, ReadOptions, check_bytes
from dendsom_avalanche.data.own.table import read_cells
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.files import decode

COMPRESSED = (".gz", ".bz2", ".zst")

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 1 << 21
_MAX_CELL_BYTES = 256  # On average, in a very wide row.
_HEAD = re.compile(rb"(?:[\r\n]*[^\r\n]+){0,%d}" % MAX_HEADER_ROWS)


def read_delimited(path: Path, options: ReadOptions) -> RawData:
    data, remarks = _read_as_utf8(path, options.encoding)
    try:
        separator, header = _find_separator(path, data, options)
        data = _without_padding(data, separator)
        table = _read_body(path, data, separator, header)
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be read as a table ({error})") from error
    del data
    raw = read_cells(table, header, options, thousands_points=separator == ";")
    raw.remarks += remarks
    return raw


def _read_as_utf8(path: Path, encoding: str | None) -> tuple[bytes, list[str]]:
    check_bytes(path, path.stat().st_size)
    try:
        data = _decompress(path) if path.suffix in COMPRESSED else path.read_bytes()
        detected = "utf-8"
        if encoding or not data.isascii():  # ASCII is UTF-8 already, and decoding copies it.
            hint = "; name its --encoding"
            text, detected = (data.decode(encoding), "") if encoding else decode(data, path, hint)
            data = text.removeprefix("\N{BYTE ORDER MARK}").encode()
    except (OSError, LookupError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read ({error})") from error
    if b"\0" in data:
        raise InputError(f"{path} holds zero bytes; if it is text, name its --encoding")
    remark = "Its text is read as cp1252; --encoding names another."
    return data, [remark] if detected == "cp1252" else []


def _decompress(path: Path) -> bytes:
    data = bytearray()
    with pa.input_stream(path) as file:  # Arrow chooses the codec by the suffix.
        while block := file.read(_BLOCK_BYTES):
            data += block
            check_bytes(path, len(data))
    return bytes(data)


def _find_separator(path: Path, data: bytes, options: ReadOptions) -> tuple[str, Header]:
    """Choose the separator that gives the best header. Spaces are the last resort."""
    head = _HEAD.match(data)[0]  # type: ignore[index]
    headers: dict[str, Header] = {}
    for separator in (*_SEPARATORS, " "):
        is_needed = separator != " " or all(len(header.cells) < 2 for header in headers.values())
        if is_needed and (not headers or separator.encode() in head):
            rows: dict[int, list[str]] = {}
            for numbers, cells in _parse(_without_padding(head, separator), separator, 1):
                columns = (column.to_pylist() for column in cells.columns)
                rows |= zip(numbers.tolist(), map(list, zip(*columns, strict=True)), strict=True)
            if header := find_header(sorted(rows.items()), options):
                headers[separator] = header
    if not headers:
        raise InputError(f"{path} is empty")
    quality = {s: (h.has_label_name, h.is_rectangular, len(h.cells)) for s, h in headers.items()}
    best = max(quality, key=quality.__getitem__)
    return best, headers[best]


def _without_padding(data: bytes, separator: str) -> bytes:
    """Remove padding spaces, which Arrow would read as separators or as part of a cell."""
    if separator == " ":
        codes = np.frombuffer(data, np.uint8)  # A regular expression takes twenty times as long.
        padding = codes == ord(" ")
        padding[1:] &= codes[:-1] <= ord(" ")
        return codes[~padding].tobytes() if padding.any() else data
    padding_before_quote = b'(%b) +(?=")' % re.escape(separator.encode())
    if b'"' in data and b' "' in data and re.search(padding_before_quote, data):
        return re.sub(b'("[^"]*")|' + padding_before_quote, rb"\1\2", data)  # Keeps quoted cells.
    return data


def _parse(data: bytes, separator: str, width: int) -> list[tuple[np.ndarray, pa.Table]]:
    """Return the row numbers and the cells of the rows of each width, `width` first."""
    ragged: dict[int, list[Any]] = defaultdict(list)

    def skip_ragged(row: Any) -> str:
        ragged[row.actual_columns].append(row)
        return "skip"

    names = list(map(str, range(width)))
    # A row must fit in a block. Rows of an unknown width are read as of width 1.
    block_bytes = max(_BLOCK_BYTES, _MAX_CELL_BYTES * width) if width > 1 else len(data) + 1
    cells = csv.read_csv(
        pa.BufferReader(data or b"\n"),
        # With threads, Arrow does not number the rows.
        csv.ReadOptions(column_names=names, use_threads=False, block_size=block_bytes),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
            invalid_row_handler=skip_ragged,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    groups = []
    for other_width, rows in ragged.items():
        text = "\n".join(row.text for row in rows).encode() + b"\n"
        [(_, others)] = _parse(text, separator, other_width)
        groups.append((np.array([row.number for row in rows]), others))
    skipped = np.concatenate([np.empty(0, int), *(numbers for numbers, _ in groups)])
    return [(np.delete(np.arange(len(cells) + len(skipped)), skipped - 1) + 1, cells), *groups]


def _read_body(path: Path, data: bytes, separator: str, header: Header) -> Table:
    """The rows from the first sample on. Blank cells at a row's end may be missing or extra."""
    width, parts, bad_rows = len(header.cells), [], []
    needed = max(index + 1 for index, cell in enumerate(header.cells) if cell)
    for numbers, cells in _parse(data, separator, width):
        start = int(np.searchsorted(numbers, header.first_sample))
        part = Table(str(path), cells.slice(start), numbers[start:])
        if b'"' in data:
            _check_quotes(part, data)
        actual = cells.num_columns
        for column in part.cells.columns[0 if actual < needed else width :]:
            if (index := first_true(pc.not_equal(pc.utf8_trim_whitespace(column), ""))) is not None:
                bad_rows.append((part.rows[index], actual))
        if actual >= needed:
            parts.append(part._replace(cells=part.cells.select(range(min(actual, width)))))
    if bad_rows:
        row, actual = min(bad_rows)
        reference = "the header" if header.has_names else f"row {header.first_sample}"
        raise InputError(f"{path}, row {row}: {actual} cells, where {reference} has {width}")
    if len(parts) == 1:
        return parts[0]
    rows = np.concatenate([part.rows for part in parts])
    joined = pa.concat_tables([part.cells for part in parts], promote_options="default")
    filled = [column.fill_null("") for column in joined.take(rows.argsort()).columns]
    return Table(str(path), pa.table(filled, joined.column_names), np.sort(rows))


def _check_quotes(table: Table, data: bytes) -> None:
    """Reject an unclosed quotation mark, after which Arrow reads many rows as one cell."""
    for column in table.cells.columns:
        buffers = (bytes(chunk.buffers()[2]) for chunk in column.chunks)
        if not any(b"\n" in buffer or b"\r" in buffer for buffer in buffers):
            continue
        position, has_breaks = 0, pc.match_substring_regex(column, r"[\r\n]")
        for index in pc.indices_nonzero(has_breaks).to_pylist():
            quoted = '"' + column[index].as_py().replace('"', '""') + '"'
            position = data.find(quoted.encode(), position)
            if position < 0:
                raise InputError(f"{table.place(index)}: a quotation mark is not closed")
