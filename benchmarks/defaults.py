"""Updates the shipped defaults with the winners of whole grids, on digits and on Split MNIST."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from dendsom_avalanche.builtin import tuned
from dendsom_avalanche.records import Record
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import read_records
from dendsom_avalanche.runner.suite import load_suite
from dendsom_avalanche.runner.tuning import choose

_SUITES = "suites/tune-digits.toml", "leaderboard/split-mnist.toml"
_SHIPPED = Path(tuned.__file__).with_suffix(".json")


def main(searches: Annotated[Path, typer.Argument(exists=True)]) -> None:
    """Methods whose whole search is not in the folder keep their defaults."""
    found = dict(winners(list(read_records([searches]))))
    defaults = json.loads(_SHIPPED.read_text()) | found
    lines = (f"  {json.dumps(name)}: {json.dumps(defaults[name])}" for name in sorted(defaults))
    _SHIPPED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{len(found)} of {len(defaults)} were searched.")


def winners(records: list[Record]) -> Iterator[tuple[str, dict[str, Any]]]:
    done, datasets = {r.run.cell for r in records}, {r.run.setting.dataset for r in records}
    for suite in (load_suite(Path(__file__).parent / name, {}, {}) for name in _SUITES):
        if not datasets.issuperset(suite.datasets):
            continue
        whole = {
            place: contest
            for place, contest in make_plan(suite, {}, Datasets()).contests.items()
            if all((contest.setting.identity, e.identity, 0) in done for _, e in contest.candidates)
        }
        for place, winner in choose(whole, records).items():
            if (place.dataset, winner.method) != ("mnist", "pooled-som"):  # It has its own there.
                yield tuned.benchmark_name(whole[place].setting, winner.method), winner.values


if __name__ == "__main__":
    typer.run(main)
