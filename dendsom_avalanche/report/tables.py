"""Groups records into one ranked table for each setting."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from dendsom_avalanche.records import Entry, Record, Result, Setting, canonical, newest
from dendsom_avalanche.report.statistics import holm, margin, paired_p_value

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
    results: dict[int, Result]
    """By seed."""
    planned_seeds: int
    errors: dict[int, str]
    means: dict[str, float | None]
    margins: dict[str, float | None]
    """Half the width of each score's 95% interval."""
    machine: str | None
    """Where it was timed. If that was on several, it has no times."""
    rank: int | None = None
    near_leader: bool = False
    """Whether a paired test fails to tell it from the first row."""
    reported: float | None = None
    """The accuracy that its authors, or others, have published."""

    @property
    def seeds(self) -> int:
        return len(self.results)

    @property
    def lead(self) -> float | None:
        """The score that ranks it: accuracy, or for clustering purity."""
        return next(iter(self.means.values()), None)


@dataclass
class Table:
    setting: Setting
    title: str
    rows: list[Row]

    @cached_property
    def machines(self) -> list[str]:
        """Those of its rows, the commonest first."""
        counts = Counter(row.machine for row in self.rows if row.means and row.machine)
        return [machine for machine, _ in counts.most_common()]


def make_tables(records: Iterable[Record], only_tuned: bool = False) -> list[Table]:
    """Defaults are ranked only in a table that has no tuned row, and with `only_tuned` never."""
    groups: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for (setting, entry, _), record in newest(records).items():
        groups[setting][entry].append(record)
    tables = [_table(list(rows.values()), only_tuned) for rows in groups.values()]
    titles = [table.title for table in tables]
    for table in tables:
        if titles.count(table.title) > 1:
            table.title += f", data {table.setting.fingerprint[:8]}"
    return sorted(tables, key=_table_order)


def _table_order(table: Table) -> tuple[str, int, str]:
    scenarios = [*SCENARIO_TITLES, table.setting.scenario]
    return table.setting.dataset, scenarios.index(table.setting.scenario), table.title


def _table(groups: list[list[Record]], only_tuned: bool) -> Table:
    setting = groups[0][0].run.setting
    rows = list(map(_row, groups, labels([group[-1].run.entry for group in groups])))
    only_tuned = only_tuned or any(row.entry.search for row in rows)

    def stands_aside(row: Row) -> bool:
        return not row.means or row.entry.bound or (only_tuned and not row.entry.search)

    rows.sort(key=lambda r: (not r.means, r.entry.bound, stands_aside(r), -(r.lead or 0), r.label))
    _rank([row for row in rows if not stands_aside(row)])
    return Table(setting, title(setting), rows)


def _rank(rows: list[Row]) -> None:
    first_places: dict[float | None, int] = {}
    for place, row in enumerate(rows, 1):
        row.rank = first_places.setdefault(row.lead, place)
    if rows and rows[0].seeds > 1:
        leader, *others = map(_leads, rows)
        differ = holm([paired_p_value(leader, other) for other in others])
        for row, differs in zip(rows[1:], differ, strict=True):
            row.near_leader = not differs


def _leads(row: Row) -> dict[int, float]:
    firsts = {seed: next(iter(result.scores.values())) for seed, result in row.results.items()}
    return {seed: score for seed, score in firsts.items() if score is not None}


def title(setting: Setting) -> str:
    options = ", ".join(f"{name.replace('_', ' ')} {v}" for name, v in setting.options.items())
    text = f"{setting.dataset}, {SCENARIO_TITLES.get(setting.scenario, setting.scenario)}"
    text += f" ({setting.protocol}: {options})" if options else f" ({setting.protocol})"
    text += f", {setting.steps:,} steps a task" if setting.steps else ""
    return text + ", on validation data" * (setting.scored_on != "test")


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
    by_seed = {record.run.seed: record.result for record in records if record.result}
    results = list(by_seed.values())
    planned = max(record.run.planned_seeds for record in records)
    errors = {record.run.seed: record.error for record in records if record.error}
    machines = {_machine(record) for record in records if record.result}
    machine = machines.pop() if len(machines) == 1 else None
    row = Row(records[-1].run.entry, label, by_seed, planned, errors, {}, {}, machine)
    if len(results) == planned:
        measures = [{**result.scores, **result.costs} for result in results]
        for name in measures[-1]:
            values = [value for m in measures if (value := m.get(name)) is not None]
            whole = len(values) == planned and bool(machine or not name.endswith("_seconds"))
            row.means[name] = fmean(values) if whole else None
            if name in results[-1].scores:
                row.margins[name] = margin(values) if whole else None
    return row


def _machine(record: Record) -> str:
    """All that a time depends on, but for the code."""
    facts, run = record.machine, record.run
    processor = f"{facts.get('processor')} ({facts.get('architecture', 'unknown model')})"
    threads = "one thread" if run.threads == 1 else f"{run.threads} threads"
    return f"{facts.get('gpu') or processor if facts else 'an unknown machine'}, {threads}"
