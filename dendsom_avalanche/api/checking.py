"""`dendsom check`: does a method keep the rules that make its scores comparable?"""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dendsom_avalanche.api.messages import report_broken_plugins
from dendsom_avalanche.experiments.quiet import quiet_avalanche
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, installed, plugin_files
from dendsom_avalanche.runner.attempt import Failure, attempt, set_up
from dendsom_avalanche.runner.datasets import Datasets, public_name
from dendsom_avalanche.runner.entries import resolve_choices
from dendsom_avalanche.runner.plan import Entrant, make_plan
from dendsom_avalanche.runner.suite import Suite


class Finding(NamedTuple):
    method: str
    scenario: str
    check: str
    fault: str | None
    traceback: str = ""

    def __str__(self) -> str:
        claim = f"{self.method} {self.check} ({self.scenario})"
        return f"FAILED  {claim}: {self.fault}" if self.fault else f"ok      {claim}"


def check_method(
    method: Path | str,
    *,
    dataset: Path | str = "digits",
    parameters: dict[str, Any] | None = None,
    data_dir: Path | str | None = None,
) -> None:
    """Raise `AssertionError` unless a method, or each one in a .py file, passes `dendsom check`."""
    __tracebackhide__ = True
    found = findings(os.fspath(method), os.fspath(dataset), parameters or {}, Datasets(data_dir))
    if faults := [f"{finding}\n{finding.traceback}".strip() for finding in found if finding.fault]:
        raise AssertionError("\n".join(faults))


def findings(
    method: str, dataset: str, overrides: dict[str, Any], datasets: Datasets
) -> Iterator[Finding]:
    """That each declared scenario runs, and then the other checks, in each of them."""
    suite = Suite.parse({"methods": method, "datasets": dataset, "device": "cpu"}, "check")
    with plugin_files(suite.plugin_files()), quiet_avalanche():
        report_broken_plugins()
        plan = make_plan(suite, overrides, datasets)
        planned = {(run.entry.method, run.setting.scenario) for run in plan.runs}
        for choice in resolve_choices(suite, installed().methods, {}):
            for scenario in installed().methods[choice.name].scenarios:
                if (choice.name, scenario) not in planned:
                    who = Entrant(choice.name, public_name(dataset), scenario)
                    why = plan.skipped.get(who, "there is no such scenario")
                    yield Finding(choice.name, scenario, "runs", why)
        for run in plan.runs:
            yield from _findings_of(run, plan.datasets[run.setting.fingerprint])


def _findings_of(run: Run, dataset: Dataset) -> Iterator[Finding]:
    from dendsom_avalanche.experiments.conformance import CHECKS, Trial

    finding = partial(Finding, run.entry.method, run.setting.scenario)
    if isinstance(outcome := attempt([run], dataset), Failure):
        yield finding("runs", *outcome)
        return
    yield finding("runs", None)
    [(method, parameters)], stream, context = set_up([run], dataset)
    trial = Trial(method, parameters, stream, context, outcome.results[0])
    for check, judge in CHECKS.items():
        try:
            yield finding(check, judge(trial))
        except Exception as error:
            yield finding(check, *Failure.of(error))
