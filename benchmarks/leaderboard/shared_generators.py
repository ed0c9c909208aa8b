"""Does one seed's DGR runs of papers.toml in less than half their time.

DGR's generator sees no labels, so all six runs of a seed train the same one. Here the first run
trains it and the others reuse it. The accuracies are the same to the bit. No time is recorded.
"""

import time
from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar
from unittest.mock import patch

import typer

from dendsom_avalanche.records import Record
from dendsom_avalanche.runner.attempt import Failure, attempt
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import Store
from dendsom_avalanche.runner.suite import load_suite
from dendsom_avalanche.strategies.baselines import dgr

SUITE = Path(__file__).with_name("papers.toml")


class SharedGenerator(dgr.Generator):
    after_task: ClassVar[list[dict[str, Any]]] = []
    _task = 0

    def learn(self, *batch: Any) -> None:
        if self._task == len(self.after_task):
            super().learn(*batch)

    def end_task(self) -> None:
        super().end_task()
        if self._task == len(self.after_task):
            self.after_task.append(deepcopy(self.vae.state_dict()))
        self.vae.load_state_dict(self.after_task[self._task])
        self._task += 1


def main(seed: int, data_dir: Path, out: Path) -> None:
    suite = load_suite(SUITE, {"methods": ["dgr", "dgr-distill"]}, {})
    plan, store = make_plan(suite, {}, Datasets(data_dir)), Store(out)
    SharedGenerator.after_task.clear()
    with patch.object(dgr, "Generator", SharedGenerator):
        for run in (run for run in plan.runs if run.seed == seed):
            outcome = attempt([run], plan.datasets[run.setting.fingerprint])
            if isinstance(outcome, Failure):
                raise SystemExit(outcome.traceback)
            [result] = outcome.results
            del result.costs["train_seconds"]
            store.append(
                Record(run=run, finished=time.time(), result=result, machine=outcome.machine)
            )


if __name__ == "__main__":
    typer.run(main)
