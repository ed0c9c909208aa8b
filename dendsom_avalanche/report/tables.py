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
    finished: float
    rank: int | None = None
    aside: str = ""
    """Why it has no rank, though it may be complete."""
    near_leader: bool | None = None
    """Whether a paired test fails to tell it from the first row. None if there was no test."""
    reported: float | None = None
    """The accuracy that its authors, or others, have published."""

    @property
    def recency(self) -> tuple[int, bool, float]:
        """Of a method's rows, the greatest is the one that stands for it."""
        return self.entry.version, bool(self.entry.search), self.finished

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

    searches = sorted((row for row in rows if row.entry.search), key=lambda row: row.recency)
    latest = {_search_of(row.entry): row for row in searches}
    for row in rows:
        if row.entry.bound:
            row.aside = "bound"
        elif not row.entry.search:
            row.aside = "untuned" * only_tuned
        elif latest[_search_of(row.entry)] is not row:  # Or the test data would choose among them.
            row.aside = "replaced"
    rows.sort(key=lambda r: (not r.means, r.entry.bound, bool(r.aside), -(r.lead or 0), r.label))
    _rank([row for row in rows if row.means and not row.aside])
    return Table(setting, title(setting), rows)


def _search_of(entry: Entry) -> str:
    """What tuned rows have in common if one repeats the other's search."""
    grid = entry.search.grid if entry.search else {}
    return canonical(
        [entry.method, {n: entry.parameters[n] for n in entry.changed if n not in grid}]
    )


def _rank(rows: list[Row]) -> None:
    first_places: dict[float | None, int] = {}
    for place, row in enumerate(rows, 1):
        row.rank = first_places.setdefault(row.lead, place)
    leader = _leads(rows[0]) if rows else {}
    p_values = [(row, paired_p_value(leader, _leads(row))) for row in rows[1:]]
    tested = [(row, p) for row, p in p_values if p is not None]
    for (row, _), differs in zip(tested, holm([p for _, p in tested]), strict=True):
        row.near_leader = not differs


def _leads(row: Row) -> dict[int, float]:
    return {seed: found.lead for seed, found in row.results.items() if found.lead is not None}


def scenario_title(setting: Setting) -> str:
    return SCENARIO_TITLES.get(setting.scenario, setting.scenario)


def title(setting: Setting) -> str:
    options = ", ".join(f"{name.replace('_', ' ')} {v}" for name, v in setting.options.items())
    text = f"{setting.dataset}, {scenario_title(setting)}"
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
        details += ["tuned"] * bool(entry.search) + ["candidate"] * entry.candidate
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
    row = Row(
        records[-1].run.entry,
        label,
        by_seed,
        planned,
        errors,
        {},
        {},
        machine,
        max(r.finished for r in records),
    )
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
    """What must be alike for times to be compared. A machine's load is not known."""
    facts, threads = record.machine, record.run.threads
    model = f"{facts.get('processor', 'unknown')} ({facts.get('architecture', 'unknown model')})"
    parts = facts.get("gpu"), model, "one thread" if threads == 1 else f"{threads} threads"
    return ", ".join(filter(None, parts))
