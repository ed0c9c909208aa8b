"""Groups records into ranked tables: one for each setting, and in it each network and memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from dendsom_avalanche.records import SCORING, Entry, Record, Setting, canonical, latest_records
from dendsom_avalanche.report.groups import Conditions, comparable_groups
from dendsom_avalanche.report.rows import Row, labels, make_row, shared_training
from dendsom_avalanche.report.statistics import (
    accuracy_logit,
    holm,
    margin,
    paired_differences,
    paired_p_value,
)

SCENARIO_TITLES = {
    "task": "Task-IL",
    "domain": "Domain-IL",
    "class": "Class-IL",
    "regular": "regular regime",
    "batch": "batch regime",
    "drift": "drift regime",
}
_DEFAULT_TEST_SIZE = 10_000  # For records of format 1, which do not store it.


@dataclass
class Table:
    setting: Setting
    title: str
    rows: list[Row]
    conditions: Conditions = field(default_factory=dict)
    """The network and memory that distinguish it from the other tables of its setting."""
    remarks: list[str] = field(default_factory=list)
    """How its data was read."""
    training: dict[str, Any] = field(default_factory=dict)
    """The parameters that its gradient methods share, which their labels leave out."""

    def shared_by(self, entry: Entry) -> set[str]:
        """The parameters of an entry that `training` gives."""
        return self.training.keys() & entry.shared

    @cached_property
    def machines(self) -> list[str]:
        """The machines of its rows, the most common first."""
        counts = Counter(row.machine for row in self.rows if row.means and row.machine)
        return [machine for machine, _ in counts.most_common()]


def make_tables(records: Iterable[Record], only_tuned: bool = False) -> list[Table]:
    """Untuned rows are ranked only if their table has no tuned row and `only_tuned` is false."""
    groups: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for (setting, entry, _), record in latest_records(records).items():
        groups[setting][entry].append(record)
    tables = [t for rows in groups.values() for t in _tables(list(rows.values()), only_tuned)]
    titles = [table.title for table in tables]
    for table in tables:
        if titles.count(table.title) > 1:
            table.title += f", data {table.setting.fingerprint[:8]}"
    return sorted(tables, key=_table_order)


def _table_order(table: Table) -> tuple[str, int, str, int, str]:
    setting, memory = table.setting, table.conditions.get("memory", 0)
    scenario = [*SCENARIO_TITLES, setting.scenario].index(setting.scenario)
    return setting.data_name, scenario, title(setting), memory, table.title


def _tables(records: list[list[Record]], only_tuned: bool) -> list[Table]:
    """Make one setting's tables. `records` has one list for each row."""
    setting = records[0][0].run.setting
    names = labels([seeds[-1].run.entry for seeds in records])
    rows = list(map(make_row, records, names, strict=True))
    remarks = list(dict.fromkeys(remark for seeds in records for remark in seeds[-1].run.remarks))
    tables = []
    for conditions, group in comparable_groups(rows):
        members, entries = [replace(row) for row in group], [row.entry for row in group]
        if (training := shared_training(entries)) or conditions:  # The title and a note give these.
            for row, label in zip(members, labels(entries, training, conditions), strict=True):
                row.label = label
        name = title(setting) + conditions_title(conditions)
        ranked = _ranked(members, only_tuned)
        tables.append(Table(setting, name, ranked, conditions, remarks, training))
    return tables


def _ranked(rows: list[Row], only_tuned: bool) -> list[Row]:
    only_tuned = only_tuned or any(row.entry.search for row in rows)

    searches = sorted((row for row in rows if row.entry.search), key=lambda row: row.recency)
    latest = {_search_key(row.entry): row for row in searches}
    for row in rows:
        if row.entry.bound:
            row.unranked = "reference"
        elif row.is_over_budget:
            row.unranked = "extra passes"
        elif row.has_unknown_memory:
            row.unranked = "unknown memory"
        elif not row.entry.search:
            row.unranked = "untuned" if only_tuned else ""
        elif latest[_search_key(row.entry)] is not row:
            # Ranking every repeat of a search would select among them on the test data.
            row.unranked = "replaced"
    rows.sort(
        key=lambda r: (
            not r.means,
            r.entry.bound,
            bool(r.unranked),
            -(r.primary_score or 0),
            r.label,
        )
    )
    _rank([row for row in rows if row.means and not row.unranked])
    return rows


def _search_key(entry: Entry) -> str:
    """Equal for tuned rows that repeat the same search."""
    return canonical([entry.method, entry.fixed])


def _rank(rows: list[Row]) -> None:
    ranks: dict[float | None, int] = {}
    for position, row in enumerate(rows, 1):
        row.rank = ranks.setdefault(row.primary_score, position)
    if len(rows) < 2:
        return
    best, best_logits = _scores(rows[0]), _scores(rows[0], logits=True)
    p_values = [(row, paired_p_value(_scores(row, logits=True), best_logits)) for row in rows[1:]]
    tested = [(row, p) for row, p in p_values if p is not None]
    for (row, _), differs in zip(tested, holm([p for _, p in tested]), strict=True):
        differences = paired_differences(_scores(row), best)
        row.near_leader, row.gap = not differs, (fmean(differences), margin(differences) or 0)


def _scores(row: Row, logits: bool = False) -> dict[int, float]:
    """The primary score by seed. `logits` converts accuracies, and leaves other scores alone."""
    as_logits = logits and next(iter(row.means)) == "accuracy"
    return {
        seed: accuracy_logit(result.primary_score, sum(result.test_sizes) or _DEFAULT_TEST_SIZE)
        if as_logits
        else result.primary_score
        for seed, result in row.results.items()
        if result.primary_score is not None
    }


def conditions_title(conditions: Conditions) -> str:
    return "".join(f", {name} {value}" for name, value in conditions.items())


def has_earlier_scoring(setting: Setting) -> bool:
    return setting.scoring < SCORING and setting.scenario in ("task", "domain", "class")


def scenario_title(setting: Setting) -> str:
    return SCENARIO_TITLES.get(setting.scenario, setting.scenario)


def title(setting: Setting) -> str:
    options = ", ".join(f"{name.replace('_', ' ')} {v}" for name, v in setting.options.items())
    text = f"{setting.data_name}, {scenario_title(setting)}"
    text += f" ({setting.protocol}: {options})" if options else f" ({setting.protocol})"
    text += f", {setting.steps:,} steps a task" if setting.steps else ""
    text += f", {setting.epochs:,} epochs a task" if setting.epochs else ""
    text += f", tested every {setting.test_every:,} samples" if setting.test_every else ""
    text += ", unscaled" if setting.scaling == "none" else ""
    text += ", mean over tasks" if has_earlier_scoring(setting) else ""
    return text if setting.scored_on == "test" else f"{text}, on validation data"
