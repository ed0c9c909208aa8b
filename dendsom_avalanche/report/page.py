"""The published leaderboard: an overview, then each benchmark's table and figure."""

import re
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict

from dendsom_avalanche.records import Record
from dendsom_avalanche.report.cells import PUBLISHED, cells, legend
from dendsom_avalanche.report.drawing import as_bytes
from dendsom_avalanche.report.figures import draw_table
from dendsom_avalanche.report.formats import FORMATS, escape, markdown_section
from dendsom_avalanche.report.overview import contents, overview, short_title
from dendsom_avalanche.report.rows import TUNED_DEFAULTS, short_label
from dendsom_avalanche.report.tables import Table, make_tables

MARK = "<!-- Made by `dendsom publish` from records/ and page.toml. Edits here are lost. -->"
_INSIDE_A_FIGURE = re.compile(r"(?<=\d) (?=±|[kM]B |m?s )|(?<=[±≈]) ")
_FIGURE = "![Accuracy along the stream, and against state and time]({})"


class Reported(BaseModel):
    """Published accuracies of one benchmark, by method."""

    model_config = ConfigDict(extra="forbid")

    dataset: str
    scenario: str
    protocol: str = "split"
    options: dict[str, Any] = {}
    """Those of the protocol that must be alike, such as the number of tasks."""
    steps: int | None = None
    source: str
    accuracy: dict[str, float]


class Page(BaseModel):
    """What page.toml may add to the records. Its texts are Markdown."""

    model_config = ConfigDict(extra="forbid")

    title: str = "Leaderboard"
    introduction: str = ""
    method: str = ""
    datasets: list[str] = []
    """Those whose tables come first, in this order."""
    reported: list[Reported] = []


def page_files(records: list[Record], page: Page) -> dict[str, str | bytes]:
    """The content of each file, by its name."""
    tables = sorted(make_tables(records, only_tuned=True), key=partial(_place, page.datasets))
    files: dict[str, str | bytes] = {}
    sections = []
    for number, table in enumerate(tables, 1):
        _shorten_labels(table)
        sources = _add_reported(table, page.reported)
        heading, rows, *notes = markdown_section(table, cells(table, PUBLISHED))
        sections += [heading, _INSIDE_A_FIGURE.sub("\N{NO-BREAK SPACE}", rows), *notes]
        remarks = [f"Timed on {escape(table.machines[0])}."] if len(table.machines) == 1 else []
        sections.append(" ".join(remarks + [f"Reported by {'; '.join(sources)}."] * bool(sources)))
        if any(row.means.get("accuracy") is not None for row in table.rows):
            words = "-".join(re.findall("[a-z0-9]+", short_title(table).lower()))
            name = f"figures/{number}-{words[:80]}.png"
            files[name] = as_bytes(draw_table(table), "png")
            sections.append(_FIGURE.format(name))
    downloads = {f"leaderboard.{form}": FORMATS[form](tables) for form in ("csv", "json", "tex")}
    parts = [
        MARK,
        f"# {page.title}",
        page.introduction,
        *overview(tables),
        contents(tables),
        "## How to read the tables",
        legend(tables, PUBLISHED),
        "Every measure and parameter is in the [CSV](leaderboard.csv) and the "
        "[JSON](leaderboard.json). The tables are also there for [LaTeX](leaderboard.tex).",
        page.method,
        *sections,
    ]
    readme = "\n\n".join(part.strip() for part in parts if part) + "\n"
    return {"README.md": readme, **downloads, **files}


def shows_figure(readme: str, name: str) -> bool:
    return _FIGURE.format(name) in readme


def _place(first: list[str], table: Table) -> tuple[int, str, int, bool, str]:
    """Tables that differ only in their scenario stay together, and `split` leads."""
    dataset, protocol = table.setting.dataset, table.setting.protocol
    position = [*first, dataset].index(dataset)
    return position, dataset, table.setting.steps or 0, protocol != "split", protocol


def _shorten_labels(table: Table) -> None:
    """What a search chose is in the CSV. Whatever else was changed stays in sight."""
    methods = [row.entry.method for row in table.rows]
    for row in table.rows:
        entry = row.entry
        if entry.search and methods.count(entry.method) == 1:
            row.label = short_label(entry) + TUNED_DEFAULTS * bool(entry.tuned_defaults)


def _add_reported(table: Table, reported: list[Reported]) -> list[str]:
    """Returns the sources that were used."""
    benchmark = {"dataset", "scenario", "protocol", "steps"}
    sources = []
    for figures in reported:
        alike = figures.model_dump(include=benchmark) == table.setting.model_dump(include=benchmark)
        if alike and figures.options.items() <= table.setting.options.items():
            for row in table.rows:
                if row.entry.method in figures.accuracy:
                    row.reported = figures.accuracy[row.entry.method]
                    sources.append(figures.source)
    return list(dict.fromkeys(sources))
