"""Chooses rows from records, and arranges them by method and by setting."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.records import Record, Setting, canonical
from dendsom_avalanche.report.groups import stores_samples
from dendsom_avalanche.report.rows import Row, format_value, shared_training, short_label
from dendsom_avalanche.report.tables import SCENARIO_TITLES, make_tables

_CONDITIONS = "network", "memory"  # The parameters by which the leaderboard has separate tables.
# If these differ, headings say so even where another column implies them.
_ALWAYS_SHOWN = "dataset", "features", "scenario", "budget", "scored_on"


@dataclass(eq=False)
class Item:
    """A row of the leaderboard, with all that can tell it from another."""

    row: Row
    setting: Setting
    benchmark: dict[str, Any]
    """The fields of its setting. Items are comparable only if these are equal."""
    conditions: dict[str, Any]
    """Its network and its memory, as far as it has them."""

    @cached_property
    def values(self) -> dict[str, Any]:
        return self.row.entry.parameters | self.conditions | self.benchmark


type Column = tuple[tuple[str, Any], ...]


@dataclass
class Grid:
    """Methods by settings. An item that lacks a column's parameter is in each such column."""

    names: list[str]
    """What distinguishes the columns."""
    columns: list[Column]
    cells: dict[str, dict[Column, Item]]
    """By the label of a method, and by column. References come last."""


def select(
    records: Iterable[Record],
    methods: Sequence[str] = (),
    where: Mapping[str, Any] | None = None,
) -> list[Item]:
    """Unless `where` says otherwise, keep only the runs on test data, if there are any."""
    where = {_name(name): value for name, value in (where or {}).items()}
    items: dict[tuple[str, str], Item] = {}
    for table in make_tables(records):
        for row in table.rows:
            own = {k: row.entry.parameters[k] for k in _CONDITIONS if k in row.entry.parameters}
            key = table.setting.identity, row.entry.identity
            # The leaderboard gives a memory to a method that stores samples without that parameter.
            is_measured = stores_samples(row) and "memory" in table.conditions
            measured = {"memory": table.conditions["memory"]} if is_measured else {}
            if key not in items or row.unranked:  # It may be ranked in only some of its tables.
                items[key] = Item(row, table.setting, _benchmark(table.setting), measured | own)
    chosen = list(items.values())
    if not chosen:
        raise InputError("there are no records")
    for method in methods:
        if method not in (known_methods := {item.row.entry.method for item in chosen}):
            raise unknown("method", method, known_methods)
    if methods:
        chosen = [item for method in methods for item in chosen if item.row.entry.method == method]
    for name, value in where.items():
        chosen = _matching(chosen, name, value)
    if "scored_on" not in where:
        chosen = [item for item in chosen if item.setting.scored_on == "test"] or chosen
    if left_out := set(methods) - {item.row.entry.method for item in chosen}:
        raise InputError(
            f"{min(left_out)} has no runs in the chosen settings, or none on test data"
        )
    return chosen


def arrange(items: list[Item], names: Sequence[str] = (), along: str | None = None) -> Grid:
    """Make columns of `names`, and of whatever else would mix rows that are not comparable.

    `along` is one more name, which comes last.
    """
    chosen = [_known(items, name) for name in names]
    last = [_known(items, along)] if along else []
    automatic = dict.fromkeys([*(name for item in items for name in item.benchmark), *_CONDITIONS])
    for name in automatic:
        within = [] if name in _ALWAYS_SHOWN else chosen + last
        if name not in chosen + last and _varies(items, name, within):
            chosen.append(name)
    chosen = chosen + last or ["dataset"]
    keys = {item: _key(item, chosen) for item in items}
    distinct = set(keys.values())
    columns = [key for key in distinct if not any({*key} < {*other} for other in distinct)]
    columns.sort(key=lambda column: [(chosen.index(n), _order(n, value)) for n, value in column])

    cells: dict[str, dict[Column, Item]] = defaultdict(dict)
    labels = _labels(items, chosen)
    for item in sorted(items, key=lambda item: item.row.entry.bound):
        label = labels[item]
        for column in (column for column in columns if {*keys[item]} <= {*column}):
            # The latest, and never the best, which would be a choice on test data.
            other = cells[label].setdefault(column, item)
            cells[label][column] = max(other, item, key=lambda each: each.row.recency)
    return Grid(chosen, columns, cells)


def heading(name: str, value: Any) -> str:
    if name == "scenario":
        return SCENARIO_TITLES.get(value, value)
    if name in ("dataset", "network"):
        return str(value).removesuffix("/")
    if name == "features":
        return value or "no encoder"
    return f"{name.replace('_', ' ')} {format_value(value)}"


def _labels(items: list[Item], columns: list[str]) -> dict[Item, str]:
    """What one of a method's items sets is shown for all, since the default may be in a sweep."""
    omitted, labels = _shared(items, columns), {}
    fixed: dict[str, set[str]] = defaultdict(set)
    for item in items:
        fixed[item.row.entry.method] |= item.row.entry.fixed.keys() - omitted[item]
    for item in items:
        entry = item.row.entry
        changed = [name for name in entry.parameters if name in fixed[entry.method]]
        labels[item] = short_label(entry.model_copy(update={"changed": changed}), omitted[item])
    return labels


def _shared(items: list[Item], columns: list[str]) -> dict[Item, set[str]]:
    """The parameters that each label leaves out: the columns', and a suite's for all methods."""
    by_setting = defaultdict(list)
    for item in items:
        by_setting[item.setting.identity].append(item)
    omitted: dict[Item, set[str]] = {}
    for group in by_setting.values():
        training = shared_training([item.row.entry for item in group]).keys()
        omitted |= {
            item: {*columns, *_CONDITIONS, *training & item.row.entry.shared} for item in group
        }
    return omitted


def _benchmark(setting: Setting) -> dict[str, Any]:
    budget = f"{setting.epochs:,} epochs" if setting.epochs else "one pass"
    return {
        **{
            name: getattr(setting, name) for name in ("dataset", "features", "protocol", "scenario")
        },
        **{"first_task": None} | setting.options,
        "budget": f"{setting.steps:,} steps" if setting.steps else budget,
        **setting.model_dump(include={"scored_on", "test_every", "scaling", "scoring"}),
        "data": setting.fingerprint[:8],
    }


def _name(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _known(items: list[Item], name: str) -> str:
    if (name := _name(name)) not in (known := {each for item in items for each in item.values}):
        raise unknown("setting or parameter", name, known)
    return name


def _matching(items: list[Item], name: str, wanted: Any) -> list[Item]:
    """Items without that parameter are kept. A list stands for any of its values, or itself."""
    name = _known(items, name)
    texts = {_text(each) for each in [wanted, *(wanted if isinstance(wanted, list) else [])]}
    found = {_text(item.values[name]) for item in items if name in item.values}
    if not texts & found:
        raise InputError(f"no run has {name} {wanted}; there are {', '.join(sorted(found)[:20])}")
    return [item for item in items if name not in item.values or _text(item.values[name]) in texts]


def _text(value: Any) -> str:
    number = float(value) if type(value) is int else value
    return f"{number:.12g}" if isinstance(number, float) else str(value).removesuffix("/").lower()


def _key(item: Item, names: list[str]) -> Column:
    return tuple((name, _hashable(item.values[name])) for name in names if name in item.values)


def _varies(items: list[Item], name: str, within: list[str]) -> bool:
    """Whether two items that would share a column of `within` differ in `name`."""
    values = defaultdict(set)
    for item in items:
        if name in item.values:
            values[frozenset(_key(item, within))].add(canonical(item.values[name]))
    columns = {frozenset(_key(item, within)) for item in items}
    shared = ({v for key in values if key <= column for v in values[key]} for column in columns)
    return any(len(each) > 1 for each in shared)


def _hashable(value: Any) -> Any:
    return str(value) if isinstance(value, list | dict) else value


def _order(name: str, value: Any) -> tuple[float, str]:
    if name == "scenario":
        return [*SCENARIO_TITLES, value].index(value), value
    return (value, "") if isinstance(value, int | float) else (float("-inf"), str(value))
