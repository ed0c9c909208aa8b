"""Rewrites the shipped defaults from the records of the suites benchmarks/suites/tune-*.toml."""

import json
from pathlib import Path

import typer

from dendsom_avalanche.builtin import tuned
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import read_records
from dendsom_avalanche.runner.suite import load_suite
from dendsom_avalanche.runner.tuning import choose


def main(records: Path, data_dir: Path) -> None:
    lines, found = [], list(read_records([records]))
    finished = {record.run.cell for record in found}
    for path in sorted(Path(__file__).with_name("suites").glob("tune-*.toml")):
        plan = make_plan(load_suite(path, {}, {}), {}, Datasets(data_dir))
        if missing := sum(run.cell not in finished for run in plan.runs):
            raise SystemExit(f"{missing} runs of {path.name} are not in {records}")
        for place, winner in choose(plan.contests, found).items():
            name = tuned.benchmark_name(plan.contests[place].setting, winner.method)
            lines.append(f"  {json.dumps(name)}: {json.dumps(winner.values)}")
    text = ",\n".join(sorted(lines))
    Path(tuned.__file__).with_suffix(".json").write_text(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    typer.run(main)
