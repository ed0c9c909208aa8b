"""Finds where a table starts, below any title, and whether its first row is a header."""

import re
from typing import NamedTuple

from dendsom_avalanche.data.own.columns import label_candidates
from dendsom_avalanche.data.own.raw import ReadOptions

MAX_HEADER_ROWS = 50

# Roughly what `parse_numbers` accepts: signs, units, thousands separators and booleans.
_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}($€£¥\s]*[.,]?\d[\d.,'\s]*(e[+-]?\d+)?[%$€£¥)]*|true|false|yes|no", re.I
)


class Header(NamedTuple):
    cells: list[str]
    """The names of the columns. Without a header, their numbers from 1."""
    first_sample: int
    """The number of the row where samples start."""
    has_names: bool
    has_label_name: bool
    is_rectangular: bool
    """Whether it has several columns, and at least half of the rows below are as wide."""


def find_header(rows: list[tuple[int, list[str]]], options: ReadOptions) -> Header | None:
    """Find the header among the first (row number, cells) pairs. None if all are blank."""
    rows = [(n, cells) for n, row in rows if any(cells := [cell.strip() for cell in row])]
    if not rows:
        return None
    grid = [cells for _, cells in rows]
    labelled = [index for index in range(len(grid)) if _has_label_name(grid, index, options)]
    if labelled:
        index = max(labelled, key=lambda index: len(grid[index]))
    else:  # Titles fill fewer cells than the rows of samples do.
        filled = [sum(map(bool, cells)) for cells in grid]
        median = sorted(filled)[len(filled) // 2]
        # An index column has no name, so a header may start with a blank cell.
        index = next(i for i, n in enumerate(filled) if n >= (median if grid[i][0] else median - 1))
        while index and len(grid[index - 1]) == len(grid[index]) and _is_sample(grid[index - 1]):
            index -= 1  # It is a sample with missing values, and must not be skipped as a title.
    number, cells = rows[index]
    below = [len(row) == len(cells) for row in grid[index + 1 :]]
    is_rectangular = len(cells) > 1 and 2 * sum(below) >= len(below)
    if labelled or _is_range_header(cells) or not _is_sample(cells):
        return Header(cells, number + 1, True, bool(labelled), is_rectangular)
    rows_as_wide = (row for row in grid[index:] if len(row) == len(cells))
    last = max(column for row in rows_as_wide for column, cell in enumerate(row, 1) if cell)
    return Header(list(map(str, range(1, last + 1))), number, False, False, is_rectangular)


def _has_label_name(grid: list[list[str]], index: int, options: ReadOptions) -> bool:
    cells = grid[index]
    candidates = label_candidates(cells, options)
    if sum(map(bool, cells)) < 2 or not candidates:
        return False
    # In a row of samples, "y", "target" or "1" is a value and names no column.
    if any(len(above) == len(cells) and _is_sample(above) for above in grid[:index]):
        return False
    column = candidates[0]
    if _NUMBER.fullmatch(cells[column]):
        return _is_range_header(cells)
    recurs = any(row[column : column + 1] == [cells[column]] and row != cells for row in grid)
    return not (recurs and _is_sample(cells))


def _is_sample(cells: list[str]) -> bool:
    """Whether at least half of the cells are numbers, and at most two are other text."""
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return numbers >= max(len(cells) / 2, sum(map(bool, cells)) - 2, 1)


def _is_range_header(cells: list[str]) -> bool:
    """Whether it is the header that pandas gives to an array: 0, 1, 2 and so on."""
    names = cells if cells[0] else cells[1:]
    return len(names) > 2 and names == list(map(str, range(len(names))))
