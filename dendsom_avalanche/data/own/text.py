"""CSV and TSV, however they were saved. A fault is named with its row."""

import csv
import math
import re
from array import array
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from dendsom_avalanche.data.own.clean_text import read_clean
from dendsom_avalanche.data.own.columns import assign_columns, label_candidates, split_named
from dendsom_avalanche.data.own.found import LARGEST_VALUE, Found, Reading, check_bytes
from dendsom_avalanche.errors import InputError

Rows: TypeAlias = Iterator[tuple[int, list[str]]]

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_TRUTH = {"true": 1.0, "false": 0.0}


def read_text(path: Path, reading: Reading) -> Found:
    check_bytes(path, path.stat().st_size)
    separator, first_line, header = _find_header(path, reading)
    columns = assign_columns(path, header, reading)
    if separator != ";" and (
        found := read_clean(path, separator, first_line, len(header), columns)
    ):
        return found
    width = max(columns.label, columns.split or 0, *columns.features) + 1

    def body() -> Rows:
        for line, cells in _rows(path, separator):
            if line <= first_line:
                continue
            if len(cells) < width or "".join(cells[len(header) :]).strip():
                raise InputError(
                    f"{path}, row {line}: {len(cells)} cells, where the header has {len(header)}"
                )
            yield line, cells

    commas = _has_decimal_commas(path, separator, body(), columns.features)
    values, labels, splits = array("f"), [], []
    for line, cells in body():
        place, label = f"{path}, row {line}", cells[columns.label].strip()
        if not label:
            raise InputError(f"{place}: the label is missing")
        labels.append(label)
        if columns.split is not None:
            splits.append(split_named(cells[columns.split], place))
        numbers = _plain_numbers([cells[at] for at in columns.features], commas)
        values.extend(
            numbers or [_number(cells[at], commas, place, header[at]) for at in columns.features]
        )
        check_bytes(path, len(values) * values.itemsize)
    x = np.frombuffer(values, np.float32).reshape(len(labels), len(columns.features))
    return Found(x, labels, splits or None, columns.names, columns.remarks)


def _rows(path: Path, separator: str, strict: bool = True) -> Rows:
    """The rows that are not blank, each with the number of its last line."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            yield from ((reader.line_num, cells) for cells in reader if any(map(str.strip, cells)))
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
        except csv.Error as error:
            if strict:
                raise InputError(f"{path}, row {reader.line_num}: {error}") from error


def _find_header(path: Path, reading: Reading) -> tuple[str, int, list[str]]:
    """The separator, and the first of the widest rows that name a label, below any title."""
    starts = [
        (separator, *row)
        for separator in _SEPARATORS
        for row in islice(_rows(path, separator, strict=False), _HEADER_WITHIN)
    ]
    if not starts:
        raise InputError(f"{path} is empty")
    named = [
        (separator, line, cells)
        for separator, line, cells in starts
        if sum(map(bool, cells)) > 1 and label_candidates(cells, reading)
        # Below samples, "y" or "target" is the label of another sample.
        if not any(s == separator and at < line and _is_sample(r, cells) for s, at, r in starts)
    ]
    return max(named or starts, key=lambda start: len(start[2]))


def _is_sample(cells: list[str], header: list[str]) -> bool:
    numbers = sum(bool(re.match(r"\s*[+-]?[.,]?\d", cell)) for cell in cells)
    return len(cells) == len(header) and numbers >= max(len(cells) / 2, sum(map(bool, cells)) - 1)


def _has_decimal_commas(path: Path, separator: str, body: Rows, features: list[int]) -> bool:
    """The first number that leaves no doubt decides. 1,234 may be one and a bit, or thousands."""
    doubtful = None
    for line, cells in body:
        row = "".join(cells)
        for cell in (cells[at].strip() for at in features) if "." in row or "," in row else ():
            if _GROUPED.fullmatch(cell) and ("," in cell or separator == ";"):
                doubtful = doubtful or f"{path}, row {line}: {cell!r}"
            elif "." in cell or "," in cell:
                return cell.rfind(",") > cell.rfind(".")
    if doubtful:
        raise InputError(
            f"{doubtful} may have decimals or thousands, and no other number tells; save it with "
            "commas between cells, decimal points and no thousands separators"
        )
    return False


def _plain_numbers(cells: list[str], commas: bool) -> list[float] | None:
    """The quick way, for a row that has nothing unusual."""
    if commas:  # A point among decimal commas must not pass for a decimal one.
        cells = [cell.replace(".", "x").replace(",", ".") for cell in cells]
    try:
        numbers = list(map(float, cells))
    except ValueError:
        return None
    return numbers if math.hypot(*numbers) < LARGEST_VALUE else None


def _number(cell: str, commas: bool, place: str, column: str) -> float:
    if (word := cell.strip().lower()) in _TRUTH:
        return _TRUTH[word]
    digits, between = word.replace("\N{MINUS SIGN}", "-"), r"[.\s]" if commas else r"[,\s]"
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({between}\d{{3}})+((?!{between})[.,]\d*)?", digits):
        digits = re.sub(between, "", digits)  # It is in groups of thousands.
    if numbers := _plain_numbers([digits], commas):
        return numbers[0]
    fault = f"{cell[:40]!r} is not a finite number" if word else "the value is missing"
    raise InputError(
        f"{place}, column {column!r}: {fault}{' with a decimal comma' * (commas and bool(word))}; "
        "mend it, or use --ignore-column"
    )
