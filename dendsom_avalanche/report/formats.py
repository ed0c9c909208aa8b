"""Leaderboards as Markdown, CSV, JSON and LaTeX. Names are escaped for each format."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from dendsom_avalanche.report.cells import NEAR, PUBLISHED_COLUMNS, cells, footnotes, legend
from dendsom_avalanche.report.tables import Table

_LATEX = {
    **{mark: f"\\{mark}" for mark in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"±": r"$\pm$", NEAR: r"$\approx$", "†": r"$^\dagger$"},
}
_TEXT_COLUMNS = ("Method", "Notes")


def to_markdown(tables: list[Table]) -> str:
    parts = ["# Leaderboard", legend(tables)]
    for table in tables:
        parts += markdown_section(table, cells(table))
    return "\n\n".join(parts) + "\n"


def markdown_section(table: Table, rows: list[list[str]]) -> list[str]:
    """Return the heading, the table and any footnotes, as paragraphs."""
    text_columns = [index for index, name in enumerate(rows[0]) if name in _TEXT_COLUMNS]
    notes = "\n".join(f"- {escape(note)}" for note in footnotes(table))
    paragraphs = [f"## {escape(table.title)}", markdown_table(rows, *text_columns)]
    return [*paragraphs, notes] if notes else paragraphs


def markdown_table(rows: list[list[str]], *text_columns: int) -> str:
    """The first row is the header. The other columns hold numbers."""
    header, *body = ([escape(cell) for cell in row] for row in rows)
    rule = ["---" if column in text_columns else "---:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))


def to_latex(tables: list[Table]) -> str:
    """For a document that uses the packages booktabs and graphicx."""
    lines = []
    for table in tables:
        rows = cells(table, PUBLISHED_COLUMNS)
        header_line, *body_lines = (" & ".join(map(escape_latex, row)) + r" \\" for row in rows)
        alignment = "".join("l" if name in _TEXT_COLUMNS else "r" for name in rows[0])
        caption = ". ".join([table.title, *footnotes(table), legend([table], PUBLISHED_COLUMNS)])
        lines += [r"\begin{table}", r"\resizebox{\linewidth}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header_line, r"\midrule"]
        lines += [*body_lines, r"\bottomrule", r"\end{tabular}}"]
        lines += [rf"\caption{{{escape_latex(caption)}}}", r"\end{table}", ""]
    return "\n".join(lines)


def escape_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))


def to_json(tables: list[Table]) -> str:
    return json.dumps(list(flat_rows(tables)), indent=2) + "\n"


def to_csv(tables: list[Table]) -> str:
    rows = list(flat_rows(tables))
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return csv_text([columns, *([row.get(name) for name in columns] for row in rows)])


def csv_text(rows: list[list[Any]]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue()


FORMATS: dict[str, Callable[[list[Table]], str]] = {
    "md": to_markdown,
    "csv": to_csv,
    "json": to_json,
    "tex": to_latex,
}


def flat_rows(tables: list[Table]) -> Iterator[dict[str, Any]]:
    for table in tables:
        for row in table.rows:
            yield {
                "dataset": table.setting.dataset,
                "scenario": table.setting.scenario,
                "method": row.entry.method,
                "rank": row.rank,
                "near_leader": row.near_leader,
                "gap": row.gap and row.gap[0],
                "gap_margin": row.gap and row.gap[1],
                "unranked": row.unranked or None,
                "ranked_among": table.conditions or None,
                "seeds": row.seeds,
                "planned_seeds": row.planned_seeds,
                "accuracy": None,
                "train_seconds": None,
                **row.means,
                **{f"{name}_margin": value for name, value in row.margins.items()},
                **row.entry.model_dump(include={"version", "parameters", "bound", "search"}),
                "tuned_defaults": " ".join(row.entry.tuned_defaults),
                "reported": row.reported,
                "machine": row.machine,
                "traits": " ".join(row.traits),
                **table.setting.model_dump(exclude={"dataset", "scenario"}),
                "remarks": " ".join(table.remarks),
                "errors": row.errors or None,
            }


def escape(text: str) -> str:
    # An underscore inside a word is plain text already.
    special = r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", " ".join(text.split()))


def _escape_formula(value: Any) -> Any:
    if isinstance(value, dict):
        return json.dumps(value)
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
