"""Rewrites the shipped defaults: the winners of whole grids, on digits and on the leaderboard."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from dendsom_avalanche.builtin import tuned
from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import read_records
from dendsom_avalanche.runner.suite import load_suite
from dendsom_avalanche.runner.tuning import choose

_ROOT = Path(__file__).parents[1]
_WITH_THEIR_OWN = ("pooled-som", "randumb", "pec")


def main(search_on_digits: Annotated[Path, typer.Argument(exists=True)]) -> None:
    write(dict(on_digits(search_on_digits)) | dict(on_the_leaderboard()))


def on_digits(records: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    suite = load_suite(_ROOT / "benchmarks/suites/tune-digits.toml", {}, {})
    plan, found = make_plan(suite, {}, Datasets()), list(read_records([records]))
    if missing := {run.cell for run in plan.runs} - {record.run.cell for record in found}:
        raise SystemExit(f"{len(missing)} runs of the search are not in {records}")
    for place, winner in choose(plan.contests, found).items():
        yield tuned.benchmark_name(plan.contests[place].setting, winner.method), winner.values


def on_the_leaderboard() -> Iterator[tuple[str, dict[str, Any]]]:
    for table in make_tables(read_records([_ROOT / "leaderboard/records"])):
        for entry in (row.entry for row in table.rows if row.aside != "replaced"):
            if entry.search and not entry.search.tried and entry.method not in _WITH_THEIR_OWN:
                values = {name: entry.parameters[name] for name in entry.search.grid}
                yield tuned.benchmark_name(table.setting, entry.method), values


def write(winners: dict[str, dict[str, Any]]) -> None:
    lines = (f"  {json.dumps(name)}: {json.dumps(winners[name])}" for name in sorted(winners))
    Path(tuned.__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    typer.run(main)
