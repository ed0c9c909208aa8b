"""Updates the tuned defaults from searches of whole grids, on digits and on Split MNIST."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from dendsom_avalanche.records import Record
from dendsom_avalanche.registry import tuned
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import read_records
from dendsom_avalanche.runner.suite import load_suite
from dendsom_avalanche.runner.tuning import select_best

_SUITES = "suites/tune-digits.toml", "leaderboard/split-mnist.toml"
_SHIPPED = Path(tuned.__file__).with_suffix(".json")


def main(searches: Annotated[Path, typer.Argument(exists=True)]) -> None:
    """Methods whose complete search is not in the folder keep their defaults."""
    found = dict(best_defaults(list(read_records([searches]))))
    defaults = json.loads(_SHIPPED.read_text()) | found
    lines = (f"  {json.dumps(name)}: {json.dumps(defaults[name])}" for name in sorted(defaults))
    _SHIPPED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print(f"{len(found)} of {len(defaults)} were searched.")


def best_defaults(records: list[Record]) -> Iterator[tuple[str, dict[str, Any]]]:
    done, datasets = {r.run.identity for r in records}, {r.run.setting.dataset for r in records}
    for suite in (load_suite(Path(__file__).parent / name, {}, {}) for name in _SUITES):
        if not datasets.issuperset(suite.datasets):
            continue
        complete = {
            key: search
            for key, search in make_plan(suite, {}, Datasets()).searches.items()
            if all((search.setting.identity, e.identity, 0) in done for _, e in search.candidates)
        }
        for key, (values, _) in select_best(complete, records).items():
            setting, method = complete[key].setting, complete[key].choice.name
            # PooledSOM has its own defaults on MNIST.
            if (setting.dataset, method) != ("mnist", "pooled-som"):
                yield tuned.benchmark_name(setting, method), values


if __name__ == "__main__":
    typer.run(main)
