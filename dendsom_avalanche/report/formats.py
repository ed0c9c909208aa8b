"""Leaderboards as Markdown, CSV and JSON. Whatever a name contains, it stays text."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from dendsom_avalanche.report.cells import cells, failures, legend
from dendsom_avalanche.report.tables import Table


def to_markdown(tables: list[Table]) -> str:
    lines = ["# Leaderboard", "", legend(tables)]
    for table in tables:
        lines += ["", f"## {escape(table.title)}", "", markdown_table(cells(table), text_column=1)]
        if notes := failures(table):
            lines += ["", *(f"- {escape(note)}" for note in notes)]
    return "\n".join(lines) + "\n"


def markdown_table(rows: list[list[str]], text_column: int) -> str:
    """The first row is the header. All columns but one hold numbers."""
    header, *body = ([escape(cell) for cell in row] for row in rows)
    rule = ["---" if column == text_column else "---:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def to_json(tables: list[Table]) -> str:
    return json.dumps(list(flat_rows(tables)), indent=2) + "\n"


def to_csv(tables: list[Table]) -> str:
    rows, text = list(flat_rows(tables)), io.StringIO()
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_spreadsheet_text, columns))
    writer.writerows([_spreadsheet_text(row.get(name)) for name in columns] for row in rows)
    return text.getvalue()


FORMATS: dict[str, Callable[[list[Table]], str]] = {
    "md": to_markdown,
    "csv": to_csv,
    "json": to_json,
}


def flat_rows(tables: list[Table]) -> Iterator[dict[str, Any]]:
    for table in tables:
        for row in table.rows:
            yield {
                "dataset": table.setting.dataset,
                "scenario": table.setting.scenario,
                "method": row.entry.method,
                "rank": row.rank,
                "seeds": row.seeds,
                "planned_seeds": row.planned_seeds,
                "accuracy": None,
                "train_seconds": None,
                **row.means,
                **{f"{name}_margin": value for name, value in row.margins.items()},
                **row.entry.model_dump(include={"version", "parameters", "bound", "search"}),
                "traits": " ".join(row.entry.traits),
                **table.setting.model_dump(exclude={"dataset", "scenario"}),
                "errors": row.errors or None,
            }


def escape(text: str) -> str:
    # An underscore inside a word is plain text already.
    special = r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def _spreadsheet_text(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value)
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
