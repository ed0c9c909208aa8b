"""The published leaderboard: an overview, then each benchmark's table and figure."""

import re
from functools import partial
from operator import attrgetter
from typing import Any

from pydantic import BaseModel, ConfigDict

from dendsom_avalanche.records import Record
from dendsom_avalanche.report.cells import PUBLISHED_COLUMNS, cells, legend
from dendsom_avalanche.report.drawing import as_bytes
from dendsom_avalanche.report.figures import draw_table
from dendsom_avalanche.report.formats import FORMATS, escape, markdown_section
from dendsom_avalanche.report.overview import contents, overview, short_title
from dendsom_avalanche.report.rows import defaults_mark, short_label
from dendsom_avalanche.report.tables import Table, make_tables

MARK = "<!-- Made by `dendsom publish` from records/ and page.toml. Edits here are lost. -->"
_SPACE_IN_NUMBER = re.compile(r"(?<=\d) (?=±|[kM]B |m?s )|(?<=[±≈]) ")
_FIGURE = "![Accuracy along the stream, and against state and time]({})"


class Reported(BaseModel):
    """Published accuracies of one benchmark, by method."""

    model_config = ConfigDict(extra="forbid")

    dataset: str
    features: str | None = None
    scenario: str
    protocol: str = "split"
    options: dict[str, Any] = {}
    """The protocol options that must match, such as the number of tasks."""
    steps: int | None = None
    epochs: int | None = None
    parameters: dict[str, Any] = {}
    """Those that must match in a row that has them, such as the network and the memory."""
    source: str
    accuracy: dict[str, float]


class Page(BaseModel):
    """What page.toml may add to the records. Its texts are Markdown."""

    model_config = ConfigDict(extra="forbid")

    title: str = "Leaderboard"
    introduction: str = ""
    method: str = ""
    datasets: list[str] = []
    """The datasets whose tables come first, in this order."""
    reported: list[Reported] = []


def page_files(records: list[Record], page: Page) -> dict[str, str | bytes]:
    """The content of each file, by its name."""
    tables = sorted(make_tables(records, only_tuned=True), key=partial(_sort_key, page.datasets))
    files: dict[str, str | bytes] = {}
    sections = []
    for number, table in enumerate(tables, 1):
        _shorten_labels(table)
        sources = _add_reported(table, page.reported)
        heading, rows, *notes = markdown_section(table, cells(table, PUBLISHED_COLUMNS))
        sections += [heading, _SPACE_IN_NUMBER.sub("\N{NO-BREAK SPACE}", rows), *notes]
        remarks = [f"Timed on {escape(table.machines[0])}."] if len(table.machines) == 1 else []
        if sources:
            remarks.append(f"Reported by {'; '.join(sources)}.")
        sections.append(" ".join(remarks))
        if any(row.means.get("accuracy") is not None for row in table.rows):
            words = "-".join(re.findall("[a-z0-9]+", short_title(table).lower()))
            name = f"figures/{number}-{words[:80]}.png"
            files[name] = as_bytes(draw_table(table), "png")
            sections.append(_FIGURE.format(name))
    downloads = {f"leaderboard.{ext}": FORMATS[ext](tables) for ext in ("csv", "json", "tex")}
    parts = [
        MARK,
        f"# {page.title}",
        page.introduction,
        *overview(tables),
        contents(tables),
        "## How to read the tables",
        legend(tables, PUBLISHED_COLUMNS),
        "Every measure and parameter is in the [CSV](leaderboard.csv) and the "
        "[JSON](leaderboard.json). The tables are also there for [LaTeX](leaderboard.tex).",
        page.method,
        *sections,
    ]
    readme = "\n\n".join(part.strip() for part in parts if part) + "\n"
    return {"README.md": readme, **downloads, **files}


def shows_figure(readme: str, name: str) -> bool:
    return _FIGURE.format(name) in readme


def _sort_key(first: list[str], table: Table) -> tuple[int, str, tuple[int, int], bool, str]:
    """Tables that differ only in their scenario stay together, and `split` comes first."""
    dataset, protocol = table.setting.dataset, table.setting.protocol
    position = [*first, dataset].index(dataset)
    budget = table.setting.steps or 0, table.setting.epochs or 0
    return position, table.setting.data_name, budget, protocol != "split", protocol


def _shorten_labels(table: Table) -> None:
    """Drop searched parameters from the labels, since the CSV has them. Keep other changes."""
    methods = [row.entry.method for row in table.rows]
    for row in table.rows:
        entry = row.entry
        if entry.search and methods.count(entry.method) == 1:
            row.label = short_label(entry, table.shared_by(entry)) + defaults_mark(entry)


def _add_reported(table: Table, reported: list[Reported]) -> list[str]:
    """Set `reported` on the matching rows, and return the sources that were used."""
    benchmark = attrgetter("dataset", "features", "scenario", "protocol", "steps", "epochs")
    sources = []
    for published in reported:
        matches = benchmark(published) == benchmark(table.setting)
        options = {"first_task": None} | table.setting.options
        if matches and ({"first_task": None} | published.options).items() <= options.items():
            for row in table.rows:
                own = row.entry.parameters
                agrees = all(
                    own.get(k, value) == value for k, value in published.parameters.items()
                )
                if agrees and row.entry.method in published.accuracy:
                    row.reported = published.accuracy[row.entry.method]
                    sources.append(published.source)
    return list(dict.fromkeys(sources))
