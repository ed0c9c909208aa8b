"""Groups records into one ranked table for each setting."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from scipy.special import stdtrit

from dendsom_avalanche.records import Entry, Record, Setting, canonical, newest

SCENARIO_TITLES = {
    "task": "Task-IL",
    "domain": "Domain-IL",
    "class": "Class-IL",
    "regular": "regular regime",
    "batch": "batch regime",
    "drift": "drift regime",
}


@dataclass
class Row:
    """An entry's means over seeds. If a seed failed or is missing, there are none."""

    entry: Entry
    label: str
    seeds: int
    planned_seeds: int
    errors: dict[int, str]
    means: dict[str, float | None]
    margins: dict[str, float | None]
    """Half the width of each score's 95% interval."""
    rank: int | None = None

    @property
    def lead(self) -> float | None:
        """The score that ranks it: accuracy, or for clustering purity."""
        return next(iter(self.means.values()), None)


@dataclass
class Table:
    setting: Setting
    title: str
    rows: list[Row]


def make_tables(records: Iterable[Record]) -> list[Table]:
    groups: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for (setting, entry, _), record in newest(records).items():
        groups[setting][entry].append(record)
    tables = [_table(list(rows.values())) for rows in groups.values()]
    titles = [table.title for table in tables]
    for table in tables:
        if titles.count(table.title) > 1:
            table.title += f", data {table.setting.fingerprint[:8]}"
    return sorted(tables, key=_table_order)


def _table_order(table: Table) -> tuple[str, int, str]:
    scenarios = [*SCENARIO_TITLES, table.setting.scenario]
    return table.setting.dataset, scenarios.index(table.setting.scenario), table.title


def _table(groups: list[list[Record]]) -> Table:
    setting = groups[0][0].run.setting
    names = labels([group[-1].run.entry for group in groups])
    rows = sorted(map(_row, groups, names), key=_row_order)
    ranked = [row for row in rows if row.means and not row.entry.bound]
    first_places: dict[float | None, int] = {}
    for place, row in enumerate(ranked, 1):
        row.rank = first_places.setdefault(row.lead, place)
    return Table(setting, title(setting), rows)


def title(setting: Setting) -> str:
    options = ", ".join(f"{name.replace('_', ' ')} {v}" for name, v in setting.options.items())
    text = f"{setting.dataset}, {SCENARIO_TITLES.get(setting.scenario, setting.scenario)}"
    text += f" ({setting.protocol}: {options})" if options else f" ({setting.protocol})"
    text += f", {setting.steps:,} steps a task" if setting.steps else ""
    return text + ", on validation data" * (setting.scored_on != "test")


def _row_order(row: Row) -> tuple[bool, bool, float, str]:
    return not row.means, row.entry.bound, -(row.lead or 0), row.label


def labels(entries: list[Entry]) -> list[str]:
    """Each method's name, with whatever tells it from the defaults and from its namesakes."""
    spellings: dict[tuple[str, str], set[str]] = defaultdict(set)
    versions = defaultdict(set)
    for entry in entries:
        versions[entry.method].add(entry.version)
        for name, value in entry.parameters.items():
            spellings[entry.method, name].add(canonical(value))

    def label(entry: Entry) -> str:
        details = [f"v{entry.version}"] if len(versions[entry.method]) > 1 else []
        details += ["tuned"] if entry.search else []
        details += [
            f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}"
            for name, value in entry.parameters.items()
            if name in entry.changed or len(spellings[entry.method, name]) > 1
        ]
        return f"{entry.method} ({', '.join(details)})" if details else entry.method

    return list(map(label, entries))


def _row(records: list[Record], label: str) -> Row:
    results = [record.result for record in records if record.result]
    planned = max(record.run.planned_seeds for record in records)
    errors = {record.run.seed: record.error for record in records if record.error}
    row = Row(records[-1].run.entry, label, len(results), planned, errors, {}, {})
    if len(results) == planned:
        measures = [{**result.scores, **result.costs} for result in results]
        for name in measures[-1]:
            values = [value for m in measures if (value := m.get(name)) is not None]
            whole = len(values) == planned
            row.means[name] = fmean(values) if whole else None
            if name in results[-1].scores:
                row.margins[name] = margin(values) if whole else None
    return row


def margin(values: list[float]) -> float | None:
    """Half the width of Student's 95% interval of the mean."""
    if len(values) < 2:
        return None
    count = len(values)
    standard_error = math.dist(values, [fmean(values)] * count) / math.sqrt(count * (count - 1))
    return float(stdtrit(count - 1, 0.975) * standard_error)
