"""One table: methods as rows, and settings and measures as columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.report.cells import status
from dendsom_avalanche.report.paper.measures import describe_spread, summarize
from dendsom_avalanche.report.paper.selection import Grid, Item, heading
from dendsom_avalanche.report.rows import TUNED_DEFAULTS


class Quantity(NamedTuple):
    """What one column shows of each item."""

    title: str
    sign: int
    by_seed: Callable[[Item], Sequence[float]]
    is_count: bool = False
    is_cost: bool = False
    """A cost that is the same for all seeds is shown without a spread."""
    group: str = ""
    """The caption's name for it and those like it, if not its title."""


@dataclass
class Cell:
    mean: float | None = None
    spread: float | None = None
    digits: int = 0
    note: str = ""
    """Why there is no mean, or else why the row is not ranked."""
    has_tuned_defaults: bool = False
    is_best: bool = False


@dataclass
class PaperTable:
    headers: list[tuple[str, ...]]
    """Each column's headings, from the top."""
    rows: dict[str, list[Cell]]
    n_references: int
    """How many of the last rows are references."""
    caption: str
    label: str


def make_table(
    grid: Grid,
    quantities: Sequence[Quantity],
    *,
    spread: str,
    digits: int,
    caption: str | None,
    label: str,
    names: Mapping[str, str],
) -> PaperTable:
    rows: dict[str, list[Cell]] = {name: [] for name in grid.cells}
    headers = []
    for column in grid.columns:
        for quantity in quantities:
            items = [by_column.get(column) for by_column in grid.cells.values()]
            cells = [_cell(item, quantity, spread, digits) for item in items]
            ranked = [
                c for c, item in zip(cells, items, strict=True) if item and not item.row.unranked
            ]
            _mark_best([cell for cell in ranked if cell.mean is not None], quantity.sign)
            for row, cell in zip(rows.values(), cells, strict=True):
                row.append(cell)
            values = dict(column)
            levels = [heading(name, values[name]) if name in values else "" for name in grid.names]
            levels = [_capitalized(*pair) for pair in zip(grid.names, levels, strict=True)]
            headers.append((*levels, *([quantity.title] if quantities[1:] else [])))
    items_by_row = [list(by_column.values()) for by_column in grid.cells.values()]
    shown = [item for row in items_by_row for item in row]
    cells = [cell for row in rows.values() for cell in row]
    subject = caption or _subject(shown, quantities, grid.names)
    text = " ".join([subject.rstrip(". ") + ".", *_notes(shown, cells, spread)])
    n_references = sum(row[0].row.entry.bound for row in items_by_row)
    labels = list(map(_with_mark, display_labels(list(rows), names), rows.values(), strict=True))
    return PaperTable(
        headers, dict(zip(labels, rows.values(), strict=True)), n_references, text, label
    )


def _capitalized(name: str, heading: str) -> str:
    """Headings that start with our own word get a capital, and users' names stay as they are."""
    is_own = heading.startswith(name.replace("_", " ") + " ")
    return heading[0].upper() + heading[1:] if is_own else heading


def _with_mark(label: str, cells: list[Cell]) -> str:
    """Move the mark of tuned defaults to the label, if all the row's figures have it."""
    figures = [cell for cell in cells if cell.mean is not None]
    if not figures or not all(cell.has_tuned_defaults for cell in figures):
        return label
    for cell in figures:
        cell.has_tuned_defaults = False
    return label + TUNED_DEFAULTS


def display_labels(labels: list[str], names: Mapping[str, str]) -> list[str]:
    """Replace whole labels, or the names of methods in them, by those of `names`."""
    parts = [label.partition(" (") for label in labels]
    for name in names.keys() - (known := {*labels, *(method for method, _, _ in parts)}):
        raise unknown("row to rename:", name, known)
    renamed = [names.get(m + s + rest, names.get(m, m) + s + rest) for m, s, rest in parts]
    if len(set(renamed)) < len(labels):
        raise InputError("--rename gives two rows the same name")
    return renamed


def describe_setting(items: list[Item], omitted: Sequence[str]) -> str:
    """What all items have in common, of what a reader must know."""
    parts = []
    for name in "dataset", "features", "scenario", "tasks", "budget", "network", "memory":
        values = [item.values[name] for item in items if item.values.get(name) is not None]
        if name not in omitted and values and all(value == values[0] for value in values):
            text = f"{values[0]} tasks" if name == "tasks" else heading(name, values[0])
            parts.append(text.removeprefix("budget "))
    return ", ".join(
        parts + ["validation data"] * ("scored_on" not in omitted and is_on_validation(items))
    )


def is_on_validation(items: list[Item]) -> bool:
    return all(item.setting.scored_on == "validation" for item in items)


def _cell(item: Item | None, quantity: Quantity, spread: str, digits: int) -> Cell:
    if item is None:
        return Cell()
    if not (values := quantity.by_seed(item)):
        return Cell(note="" if item.row.means else status(item.row))
    mean, deviation = summarize(values, spread)
    is_constant = quantity.is_cost and not deviation
    note = "" if item.row.entry.bound else item.row.unranked
    return Cell(
        mean,
        None if is_constant else deviation,
        0 if quantity.is_count else digits,
        note,
        bool(item.row.entry.tuned_defaults),
    )


def _mark_best(cells: list[Cell], sign: int) -> None:
    """Means that print alike are all marked."""
    scores = [sign * round(cell.mean or 0, cell.digits) for cell in cells]
    for cell, score in zip(cells, scores, strict=True) if sign and cells[1:] else ():
        cell.is_best = score == max(scores)


def _subject(items: list[Item], quantities: Sequence[Quantity], names: list[str]) -> str:
    titles = ", ".join(dict.fromkeys(each.group or each.title for each in quantities))
    setting = describe_setting(items, [*names, "scored_on"])
    return f"{titles}: {setting}" if setting else titles


def _notes(items: list[Item], cells: list[Cell], spread: str) -> list[str]:
    notes = [describe_spread({item.row.seeds for item in items if item.row.means}, spread) + "."]
    if is_on_validation(items):
        notes.append("On validation data.")
    if any(cell.is_best for cell in cells):
        notes.append("The best mean of each column is in bold.")
    if references := sorted({item.row.entry.method for item in items if item.row.entry.bound}):
        notes.append(
            "The last rows are references." if references[1:] else "The last row is a reference."
        )
    if reasons := sorted({cell.note for cell in cells if cell.note and cell.mean is not None}):
        notes.append(f"Figures in brackets are not ranked ({', '.join(reasons)}).")
    if any(cell.has_tuned_defaults for cell in cells):
        notes.append(f"{TUNED_DEFAULTS} With defaults that were tuned on this dataset.")
    return notes
