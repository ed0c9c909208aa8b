"""Our rows, looked up by what sets them apart from the thesis's settings."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dendsom_avalanche.records import Record, Setting
from dendsom_avalanche.registry import Problem, installed
from dendsom_avalanche.report.rows import Row
from dendsom_avalanche.report.tables import make_tables

REPORTED = tomllib.loads(Path(__file__).with_name("reported.toml").read_text())
DATASETS = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST", "cifar10-jpeg": "CIFAR-10, JPEG"}


class Findings:
    def __init__(self, records: Iterable[Record]) -> None:
        tables = make_tables(records)
        self._rows = [(table.setting, row) for table in tables for row in table.rows]

    def rows(self, **setting: Any) -> list[Row]:
        """The rows of the benchmarks that have these values."""
        rows = [row for each, row in self._rows if _has(each, setting)]
        if unfinished := [row.label for row in rows if not row.means]:
            raise ValueError(f"{', '.join(unfinished)} failed or did not finish on {setting}")
        return rows

    def row(self, method: str, dataset: str, scenario: str, **changes: Any) -> Row:
        """The scenario "joint" is all classes at once."""
        if len(rows := self.sweep(None, method, dataset, scenario, **changes)) != 1:
            raise ValueError(f"{len(rows)} rows are {method} on {dataset}, {scenario}, {changes}")
        return rows[0]

    def sweep(
        self, varied: str | None, method: str, dataset: str, scenario: str, **changes: Any
    ) -> list[Row]:
        """The rows that differ in one parameter only, in its order."""
        joint = scenario == "joint"
        wanted = _thesis(method, dataset, {"smoothing": 0} | {"expansion": 2 - joint} | changes)
        where = {"protocol": "joint"} if joint else {"protocol": "split", "scenario": scenario}
        rows = [
            row
            for row in self.rows(dataset=dataset, **where)
            if row.entry.method == method
            if all(row.entry.parameters[name] == wanted[name] for name in wanted.keys() - {varied})
        ]
        return sorted(rows, key=lambda row: row.entry.parameters.get(varied or "", 0))


def _has(setting: Setting, values: dict[str, Any]) -> bool:
    return all(getattr(setting, name) == value for name, value in values.items())


def _thesis(name: str, dataset: str, changes: dict[str, Any]) -> dict[str, Any]:
    method, channels = installed().methods[name], 3 if dataset == "cifar10-jpeg" else 1
    sizes: dict[str, Any] = dict.fromkeys(
        ["outputs", "tasks", "training_samples", "test_samples"], 1
    )
    problem = Problem(
        dataset=dataset, scenario="class", sample_shape=(channels,), sample_type="uint8", **sizes
    )
    values = {**method.presets["thesis"](problem), **changes}
    return method.parameters.parse(values, name).model_dump(mode="json")
