"""The first screen of a published leaderboard: one table of accuracies, and links to the rest."""

import re
from collections import defaultdict

from dendsom_avalanche.report.cells import NEAR, status
from dendsom_avalanche.report.formats import escape, markdown_table
from dendsom_avalanche.report.rows import Row, short_label
from dendsom_avalanche.report.tables import Table, conditions_title, scenario_title


def overview(tables: list[Table]) -> list[str]:
    """A table of methods by benchmarks, and its caption. Rows follow the largest table's order."""
    if not (tables := _main_tables(tables)):
        return []
    columns = list(map(_current_rows, tables))
    sizes = [(len(c), t.setting.scenario == "class") for c, t in zip(columns, tables, strict=True)]
    largest_first = [columns[sizes.index(max(sizes))], *columns]
    is_reference = {name: row.entry.bound for rows in largest_first for name, row in rows.items()}
    rows = [["Method", *_unique_names(tables, list(map(short_title, tables)))]]
    for name in sorted(is_reference, key=is_reference.__getitem__):
        summaries = (_summary(column.get(name)) for column in columns)
        rows.append([f"{name} (reference)" if is_reference[name] else name, *summaries])
    unranked = any(_is_bracketed(row) for column in columns for row in column.values())
    return [
        markdown_table(rows, 0),
        f"Final accuracy in percent. ★ leads its column, and {NEAR} cannot be told from it. "
        + ("Figures in brackets are not ranked, and their tables say why. " if unranked else "")
        + "A dash has no runs.",
    ]


def _main_tables(tables: list[Table]) -> list[Table]:
    """The continual-learning tables with at least half as many ranked rows as the largest."""
    tables = [table for table in tables if table.setting.scenario in ("task", "domain", "class")]
    ranked = [sum(bool(row.rank) for row in table.rows) for table in tables]
    return [table for table, count in zip(tables, ranked, strict=True) if 2 * count >= max(ranked)]


def contents(tables: list[Table]) -> str:
    groups = defaultdict(list)
    for table in tables:
        groups[_benchmark(table)].append(table)
    lines = []
    for benchmark, members in groups.items():
        names = _unique_names(members, list(map(_variant, members)))
        links = (f"[{escape(n)}](#{_anchor(t)})" for n, t in zip(names, members, strict=True))
        lines.append(f"- Tables of {escape(benchmark)}: {', '.join(links)}")
    return "\n".join(lines)


def short_title(table: Table) -> str:
    return f"{_benchmark(table)} {_variant(table)}"


def _variant(table: Table) -> str:
    return scenario_title(table.setting) + conditions_title(table.conditions)


def _benchmark(table: Table) -> str:
    setting = table.setting
    budget = f", {setting.steps:,} steps" if setting.steps else ""
    budget += f", {setting.epochs:,} epochs" if setting.epochs else ""
    return f"{setting.protocol} {setting.data_name}{budget}"


def _unique_names(tables: list[Table], names: list[str]) -> list[str]:
    """Tables that would share a name get their whole titles."""
    return [t.title if names.count(n) > 1 else n for t, n in zip(tables, names, strict=True)]


def _anchor(table: Table) -> str:
    """The anchor that GitHub generates for the table's heading."""
    return re.sub(r"[^\w-]", "", "-".join(table.title.lower().split()))


def _current_rows(table: Table) -> dict[str, Row]:
    """The latest row for each method and set of parameters, by label, in the table's order."""
    entries = [row.entry for row in table.rows]
    names = [short_label(entry, {*table.conditions, *table.shared_by(entry)}) for entry in entries]
    named = list(zip(names, table.rows, strict=True))
    current = dict(sorted(named, key=lambda pair: pair[1].recency))
    return {name: row for name, row in named if current[name] is row}


def _is_bracketed(row: Row) -> bool:
    return row.primary_score is not None and row.rank is None and not row.entry.bound


def _summary(row: Row | None) -> str:
    if row is None or row.primary_score is None:
        return status(row) if row and not row.means else "-"
    if _is_bracketed(row):
        return f"({row.primary_score:.1f})"
    mark = "★" if row.rank == 1 else NEAR if row.near_leader else ""
    return f"{mark}{row.primary_score:.1f}"
