"""Finds where a table starts, below any title, and whether its first row is a header."""

import re
from typing import NamedTuple

from dendsom_avalanche.data.own.columns import label_candidates
from dendsom_avalanche.data.own.raw import ReadOptions

HEADER_WITHIN = 50

_NUMBER = re.compile(r"[+\-\N{MINUS SIGN}]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")


class Header(NamedTuple):
    cells: list[str]
    """The names of the columns. Without a header, their numbers from 1."""
    first_sample: int
    """The number of the row where samples start."""
    has_names: bool
    quality: tuple[bool, bool, int]
    """Whether it names a label, whether the rows below are as wide, and its width."""


def find_header(rows: list[tuple[int, list[str]]], options: ReadOptions) -> Header | None:
    """Take numbered rows from the top of a table. Return None if they are all blank."""
    rows = [(n, cells) for n, row in rows if any(cells := [cell.strip() for cell in row])]
    if not rows:
        return None
    grid = [cells for _, cells in rows]
    naming = [at for at in range(len(grid)) if _names_label(grid, at, options)]
    if naming:
        at = max(naming, key=lambda at: len(grid[at]))
    else:  # Titles fill fewer cells than the rows of samples do.
        filled = [sum(map(bool, cells)) for cells in grid]
        usual = sorted(filled)[len(filled) // 2]
        at = next(at for at, count in enumerate(filled) if count >= usual - (not grid[at][0]))
    number, cells = rows[at]
    below = [len(row) == len(cells) for row in grid[at + 1 :]]
    quality = bool(naming), len(cells) > 1 and 2 * sum(below) >= len(below), len(cells)
    if naming or _counts_columns(cells) or not _is_sample(cells):
        return Header(cells, number + 1, True, quality)
    last = max(column for column, cell in enumerate(cells, 1) if cell)
    return Header(list(map(str, range(1, last + 1))), number, False, quality)


def _names_label(grid: list[list[str]], at: int, options: ReadOptions) -> bool:
    cells = grid[at]
    candidates = label_candidates(cells, options)
    if sum(map(bool, cells)) < 2 or not candidates:
        return False
    # In a row of samples, "y", "target" or "1" is a value and names no column.
    if any(len(above) == len(cells) and _is_sample(above) for above in grid[:at]):
        return False
    if not _is_sample(cells) or _counts_columns(cells):
        return True
    column = candidates[0]
    recurs = any(row[column : column + 1] == [cells[column]] and row != cells for row in grid)
    return not recurs and not _NUMBER.fullmatch(cells[column])


def _is_sample(cells: list[str]) -> bool:
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return numbers >= max(len(cells) / 2, sum(map(bool, cells)) - 2, 1)


def _counts_columns(cells: list[str]) -> bool:
    """Whether it is the header that pandas gives to an array: 0, 1, 2 and so on."""
    names = cells[not cells[0] :]
    return len(names) > 2 and names == list(map(str, range(len(names))))
