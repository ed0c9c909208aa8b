"""Results, as the terminal shows them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from dendsom_avalanche.registry import Registry
    from dendsom_avalanche.report import tables
    from dendsom_avalanche.runner.suite import Suite

_MAX_ROWS = 40
_FOLDED_WIDTH, _NARROWEST = 24, 12  # Of the column of methods.
_COSTS = "train_seconds", "state_bytes", "stored_samples"

results = Console(markup=False, emoji=False, highlight=False)


def show_table(table: tables.Table) -> None:
    from dendsom_avalanche.report.cells import footnotes

    header, *rows = _cells_that_fit(table)
    columns = [
        Column(name, overflow="fold")
        if name == "Method"
        else Column(name, justify="right", no_wrap=True)
        for name in header
    ]
    _show(table.title, columns, rows[:_MAX_ROWS])
    if len(rows) > _MAX_ROWS:
        results.print(f"... and {len(rows) - _MAX_ROWS:,} more rows in the Markdown file")
    for note in (notes := footnotes(table))[:_MAX_ROWS]:
        results.print(note)
    if len(notes) > _MAX_ROWS:
        results.print(f"... and {len(notes) - _MAX_ROWS:,} more notes in the Markdown file")


def _cells_that_fit(table: tables.Table) -> list[list[str]]:
    """Return the most columns that fit the console. Only a long name of a method is folded."""
    from dendsom_avalanche.report.cells import ESSENTIALS, cells

    choices = (None, True), (None, False), ((*ESSENTIALS, "gap"), False), (ESSENTIALS, False)
    for measures, notes in choices:
        rows = cells(table, measures, notes=notes)
        widths = {column[0]: max(map(len, column)) + 2 for column in zip(*rows, strict=True)}
        widths["Method"] = min(widths["Method"], _FOLDED_WIDTH)
        if sum(widths.values()) <= results.width:
            return rows
    others = sum(widths.values()) - widths["Method"]  # Of the last choice, the essentials.
    if results.width - others >= _NARROWEST:
        return rows
    return cells(table, [name for name in ESSENTIALS if name not in _COSTS], notes=False)


def show_registry(registry: Registry) -> None:
    for catalogue in registry.catalogues.values():
        rows = [
            [name, "\n".join(listing.description), catalogue.packages[name]]
            for name, listing in catalogue.listings.items()
        ]
        columns = [Column("Name", no_wrap=True), Column("About"), Column("Package", no_wrap=True)]
        if rows:
            _show(f"{catalogue.kind.capitalize()}s", columns, rows)


def show_suites(suites: Mapping[str, Suite]) -> None:
    rows = []
    for name, suite in suites.items():
        about = suite.about
        lines = [
            about.summary,
            f"Methods: {', '.join(method.name for method in suite.methods)}",
            f"Source: {about.source}",
            *(f"Departure: {departure}" for departure in about.departures),
        ]
        rows.append([name, "\n".join(lines), about.reproduced or "Not run"])
    columns = Column("Name", no_wrap=True), Column("About"), Column("At full length", max_width=20)
    _show("Suites", list(columns), rows)


def _show(title: str, columns: list[Column], rows: list[list[str]]) -> None:
    grid = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        grid.add_row(*row)
    results.print(f"\n{title}", style="bold")
    results.print(grid)
