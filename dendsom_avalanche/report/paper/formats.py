"""A paper's table as LaTeX, Markdown and CSV."""

from collections.abc import Callable
from itertools import groupby

from dendsom_avalanche.report.formats import csv_text, escape, escape_latex
from dendsom_avalanche.report.paper.table import Cell, PaperTable
from dendsom_avalanche.report.rows import TUNED_DEFAULTS


def to_latex(table: PaperTable) -> str:
    """It needs booktabs and graphicx. It is scaled down only if it is wider than the line."""
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape_latex(table.caption)}}}",
        rf"\label{{{table.label}}}",
        r"\vspace{0.6em}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(table.headers)}}}",
        r"\toprule",
        *_latex_header(table.headers),
        r"\midrule",
    ]
    columns = list(zip(*table.rows.values(), strict=True))
    for number, (label, cells) in enumerate(table.rows.items()):
        if number and number == len(table.rows) - table.n_references:
            lines.append(r"\midrule")
        texts = map(_latex_cell, cells, columns, strict=True)
        lines.append(" & ".join([escape_latex(label), *texts]) + r" \\")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])


def _latex_header(headers: list[tuple[str, ...]]) -> list[str]:
    lines = []
    for level in range(1, len(headers[0])):
        titles, rules, start = [], [], 2
        for prefix, group in groupby(header[:level] for header in headers):
            span = len(list(group))
            titles.append(rf"\multicolumn{{{span}}}{{c}}{{{escape_latex(prefix[-1])}}}")
            rules.append(rf"\cmidrule(lr){{{start}-{start + span - 1}}}")
            start += span
        lines += [" & ".join(["", *titles]) + r" \\", " ".join(rules)]
    return [*lines, " & ".join(["Method", *(escape_latex(h[-1]) for h in headers)]) + r" \\"]


def _latex_cell(cell: Cell, column: tuple[Cell, ...]) -> str:
    """Means and spreads are padded to their column's width, so that the points line up."""
    if cell.mean is None:
        return cell.note or "--"

    def padded(value: float, others: list[float | None]) -> tuple[str, str]:
        text = _number(value, cell)
        widest = max((_number(each, cell) for each in others if each is not None), key=len)
        missing = widest[: len(widest) - len(text)]
        return rf"\phantom{{{missing}}}" if missing else "", text

    padding, mean = padded(cell.mean, [each.mean for each in column])
    text = padding + (rf"\mathbf{{{mean}}}" if cell.is_best else mean)
    if cell.spread is not None:
        padding, spread = padded(cell.spread, [each.spread for each in column])
        text += rf" \pm {spread}{padding}"
    text = f"$({text})$" if cell.note else f"${text}$"
    return text + (r"\rlap{$^\dagger$}" if cell.has_tuned_defaults else "")


def to_markdown(table: PaperTable) -> str:
    header = ["Method", *(escape(_joined(each)) for each in table.headers)]
    body = [[escape(label), *map(_markdown_cell, cells)] for label, cells in table.rows.items()]
    rows = header, ["---", *["---:"] * len(table.headers)], *body
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", escape(table.caption), ""])


def _markdown_cell(cell: Cell) -> str:
    if cell.mean is None:
        return cell.note or "-"
    text = f"**{_number(cell.mean, cell)}**" if cell.is_best else _number(cell.mean, cell)
    text += "" if cell.spread is None else f" ± {_number(cell.spread, cell)}"
    return (f"({text})" if cell.note else text) + TUNED_DEFAULTS * cell.has_tuned_defaults


def to_csv(table: PaperTable) -> str:
    """Numbers are not rounded. Each has its spread and its note in columns beside it."""
    header = [f"{_joined(h)}{part}" for h in table.headers for part in ("", ", spread", ", note")]
    body = [
        [label, *(value for cell in cells for value in (cell.mean, cell.spread, _csv_note(cell)))]
        for label, cells in table.rows.items()
    ]
    return csv_text([["Method", *header], *body])


def _csv_note(cell: Cell) -> str:
    notes = "best" * cell.is_best, cell.note, "tuned defaults" * cell.has_tuned_defaults
    return "; ".join(filter(None, notes))


FORMATS: dict[str, Callable[[PaperTable], str]] = {
    "tex": to_latex,
    "md": to_markdown,
    "csv": to_csv,
}


def _number(value: float, cell: Cell) -> str:
    return f"{value:z.{cell.digits}f}"


def _joined(header: tuple[str, ...]) -> str:
    return ", ".join(filter(None, header))
