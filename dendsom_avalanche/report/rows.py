"""A row of a table: an entry's results over its seeds."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from dendsom_avalanche.records import Entry, Record, Result, canonical
from dendsom_avalanche.report.statistics import margin

TUNED_DEFAULTS = "†"

_REREAD_PASSES = 1.1  # Up to this, a loader has only repeated a few samples to balance tasks.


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
    """The machine that ran it. None if its seeds ran on several, and then it has no times."""
    finished: float
    traits: list[str]
    """The traits that the method declares, and those that were measured."""
    is_over_budget: bool
    rank: int | None = None
    unranked: str = ""
    """The reason why it is excluded from the ranking, or empty."""
    near_leader: bool | None = None
    """Whether it is not significantly different from the first row. None without a test."""
    gap: tuple[float, float] | None = None
    """Its score minus the first row's, paired by seed: the mean, and half its 95% interval."""
    reported: float | None = None
    """The accuracy that its authors, or others, have published."""

    @property
    def recency(self) -> tuple[int, bool, float]:
        """A sort key. Among a method's rows, the one with the largest is current."""
        return self.entry.version, bool(self.entry.search), self.finished

    @property
    def seeds(self) -> int:
        return len(self.results)

    @property
    def primary_score(self) -> float | None:
        """The mean primary score, which ranks it: accuracy, or purity for clustering."""
        return next(iter(self.means.values()), None)

    @property
    def has_unknown_memory(self) -> bool:
        return self.means.get("stored_samples", 0) is None


def shared_training(entries: list[Entry]) -> dict[str, Any]:
    """The parameters that a suite set for its gradient methods, where all of these agree."""
    trained = [
        entry.parameters for entry in entries if entry.shared or "optimizer" in entry.parameters
    ]
    shared = {}
    for name in dict.fromkeys(name for entry in entries for name in entry.shared):
        first, *others = (parameters[name] for parameters in trained if name in parameters)
        if all(value == first for value in others):
            shared[name] = first
    return shared


def labels(
    entries: list[Entry], shared: Container[str] = (), omit: Container[str] = ()
) -> list[str]:
    """Each method's name, with whatever differs from its defaults or from its other entries.

    `shared` names the parameters of `shared_training`, which are left out, as are those in `omit`.
    """
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    versions = defaultdict(set)
    for entry in entries:
        versions[entry.method].add(entry.version)
        for name, value in entry.parameters.items():
            values[entry.method, name].add(canonical(value))

    def label(entry: Entry) -> str:
        details = [f"v{entry.version}"] if len(versions[entry.method]) > 1 else []
        roles = {"tuned": entry.search, "candidate": entry.candidate}
        details += [role for role, applies in roles.items() if applies]
        details += [
            format_parameter(name, value)
            for name, value in entry.parameters.items()
            if name in entry.changed or len(values[entry.method, name]) > 1
            if not (name in omit or (name in shared and name in entry.shared))
        ]
        return with_details(entry.method + defaults_mark(entry), details)

    return list(map(label, entries))


def short_label(entry: Entry, omit: Container[str] = ()) -> str:
    """The method, with the parameters that were set by hand."""
    details = [format_parameter(name, v) for name, v in entry.fixed.items() if name not in omit]
    return with_details(entry.method, details)


def with_details(name: str, details: list[str]) -> str:
    return f"{name} ({', '.join(details)})" if details else name


def defaults_mark(entry: Entry) -> str:
    return TUNED_DEFAULTS if entry.tuned_defaults else ""


def format_parameter(parameter: str, value: object) -> str:
    return f"{parameter}={format_value(value)}"


def format_value(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def make_row(records: list[Record], label: str) -> Row:
    by_seed = {record.run.seed: record.result for record in records if record.result}
    results = list(by_seed.values())
    longest = max(0 if record.run.seed_list else record.run.planned_seeds for record in records)
    planned = len({*range(longest), *(s for record in records for s in record.run.seed_list)})
    errors = {record.run.seed: record.error for record in records if record.error}
    machines = {_machine(record) for record in records if record.result}
    machine = machines.pop() if len(machines) == 1 else None
    run = records[-1].run
    passes = max((result.costs.get("passes") or 0 for result in results), default=0)
    measured = ["rereads"] if passes > _REREAD_PASSES and run.allowed_passes == 1 else []
    row = Row(
        entry=run.entry,
        label=label,
        results=by_seed,
        planned_seeds=planned,
        errors=errors,
        means={},
        margins={},
        machine=machine,
        finished=max(record.finished for record in records),
        traits=list(dict.fromkeys(run.entry.traits + measured)),
        is_over_budget=any(record.is_over_budget for record in records),
    )
    if len(results) == planned:
        measures = [{**result.scores, **result.costs} for result in results]
        for name in measures[-1]:
            values = [value for m in measures if (value := m.get(name)) is not None]
            complete = len(values) == planned and bool(machine or not name.endswith("_seconds"))
            row.means[name] = fmean(values) if complete else None
            if name in results[-1].scores:
                row.margins[name] = margin(values) if complete else None
    return row


def _machine(record: Record) -> str:
    """The hardware and thread count. Times are comparable only if these are equal."""
    machine, threads = record.machine, record.run.threads
    model = (
        f"{machine.get('processor', 'unknown')} ({machine.get('architecture', 'unknown model')})"
    )
    parts = machine.get("gpu"), model, "one thread" if threads == 1 else f"{threads} threads"
    return ", ".join(filter(None, parts))
