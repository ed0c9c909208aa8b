"""Parses strings as numbers, with decimal commas, thousands separators, signs and units."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dendsom_avalanche.errors import InputError

_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?$"
_THREE_DECIMALS_OR_THOUSANDS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"
_SPACES_AND_APOSTROPHES = " '\u00a0\u2009\u202f\u2019"
_UNIT = re.compile("[$€£¥%]")
_REWRITES = {
    "^(true|yes)$": "1",
    "^(false|no)$": "0",
    "[\N{MINUS SIGN}\N{EN DASH}]": "-",
    r"^\((.*)\)$": r"-\1",  # As accountants write negative numbers.
    "^([0-9].*)-$": r"-\1",
}
_PROBE_ROWS = 1000


def has_decimal_commas(
    columns: Sequence[pa.ChunkedArray], thousands_points: bool, place: Callable[[int], str]
) -> bool:
    """Whether the decimal mark is a comma, judged by the first unambiguous number.

    "1,234" is ambiguous. "1.234" is too if `thousands_points` says that points may group thousands.
    """
    first_ambiguous = None
    for rows in (_PROBE_ROWS, None):
        for column in (column.slice(0, rows) for column in columns):
            if not (_may_contain(column, b".") or _may_contain(column, b",")):
                continue
            marked = pc.match_substring_regex(column, r"[0-9][.,]|[.,][0-9]")
            ambiguous = pc.match_substring_regex(column, _THREE_DECIMALS_OR_THOUSANDS)
            if not thousands_points:
                ambiguous = pc.and_(ambiguous, pc.match_substring(column, ","))
            if (index := pc.index(pc.and_not(marked, ambiguous), True).as_py()) >= 0:
                cell = column[index].as_py()
                last = max(".,", key=cell.rfind)
                return (last == ",") == (cell.count(last) == 1)  # A repeated mark is not decimal.
            if not first_ambiguous and (index := pc.index(ambiguous, True).as_py()) >= 0:
                first_ambiguous = f"{place(index)}: {column[index].as_py().strip()!r}"
    if first_ambiguous:
        raise InputError(
            f"{first_ambiguous} may have decimals or thousands, and no other number tells; save it "
            "with commas between cells, decimal points and no thousands separators"
        )
    return False


def parse_numbers(column: pa.ChunkedArray, decimal_commas: bool) -> np.ndarray:
    """Return float64, with NaN for each cell that is no number."""
    if decimal_commas:  # From here on, a point is the decimal mark and a comma groups.
        column = pa.chunked_array(map(_swap_marks, column.chunks), pa.string())
    for strip in (lambda cells: cells, pc.utf8_trim_whitespace):
        try:
            strip(column.slice(0, _PROBE_ROWS)).cast(pa.float64())  # Failing is slow on many rows.
            return strip(column).cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            continue
    encoded = column.combine_chunks().dictionary_encode()
    return _parse_formatted(encoded.dictionary)[encoded.indices.to_numpy()]


def _parse_formatted(cells: pa.Array) -> np.ndarray:
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    divisor = np.ones(len(cells))
    if (index := pc.index(pc.match_substring_regex(cells, _UNIT.pattern), True).as_py()) >= 0:
        unit = _UNIT.findall(cells[index].as_py())[0]  # A second unit in the column gives NaN.
        if unit == "%":
            divisor[pc.match_substring(cells, unit).to_numpy(zero_copy_only=False)] = 100
        cells = pc.replace_substring_regex(cells, rf"[\s\x{{a0}}]*[{unit}][\s\x{{a0}}]*", "")
    for pattern, replacement in _REWRITES.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    separator = f"[,{_SPACES_AND_APOSTROPHES}]"
    grouped = rf"^[+-]?[1-9][0-9]{{0,2}}({separator}[0-9]{{2,3}})*{separator}[0-9]{{3}}(\.[0-9]*)?$"
    ungrouped = pc.replace_substring_regex(cells, separator, "")
    cells = pc.if_else(pc.match_substring_regex(cells, grouped), ungrouped, cells)
    valid = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, "nan")
    return valid.cast(pa.float64()).to_numpy() / divisor


def _swap_marks(cells: pa.Array) -> pa.Array:
    """Exchange points and commas in the array's bytes, ten times as fast as cell by cell."""
    validity, offsets, text = cells.buffers()
    swapped = pa.py_buffer(bytes(text).translate(bytes.maketrans(b".,", b",.")))
    return pa.StringArray.from_buffers(len(cells), offsets, swapped, validity, offset=cells.offset)


def _may_contain(column: pa.ChunkedArray, mark: bytes) -> bool:
    """Search the raw buffers. It is fast, but may also see cells outside a slice."""
    return any(mark in bytes(chunk.buffers()[2]) for chunk in column.chunks)
