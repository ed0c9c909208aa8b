"""`dendsom check`: tests that a method follows the rules that make scores comparable."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from dendsom_avalanche.api.messages import report_broken_plugins
from dendsom_avalanche.experiments.quiet import quiet_avalanche
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import Dataset, installed, plugin_files
from dendsom_avalanche.runner.attempt import Failure, Outputs, attempt
from dendsom_avalanche.runner.datasets import Datasets, public_name
from dendsom_avalanche.runner.entries import resolve_choices
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.problems import set_up
from dendsom_avalanche.runner.suite import Suite


class CheckResult(NamedTuple):
    method: str
    scenario: str
    check: str
    fault: str | None
    traceback: str = ""

    def __str__(self) -> str:
        label = f"{self.method} {self.check} ({self.scenario})"
        return f"FAILED  {label}: {self.fault}" if self.fault else f"ok      {label}"


def check_method(
    method: Path | str,
    *,
    dataset: Path | str = "digits",
    parameters: dict[str, Any] | None = None,
    data_dir: Path | str | None = None,
) -> None:
    """Assert that a method passes the checks of `dendsom check`, in each of its scenarios.

    Parameters
    ----------
    method : str or Path
        The name of an installed method, or a .py file, all of whose methods are checked.
    dataset : str or Path, default="digits"
        The name of an installed dataset, or the path of one that needs no reading options.
    parameters : dict of str to object, default=None
        Method parameters as for `--set`, keyed by "parameter" or "method.parameter".
    data_dir : str or Path, default=None
        The folder of public datasets. If None, `$DENDSOM_DATA` or else `~/.cache/dendsom`.

    Returns
    -------
    None

    Raises
    ------
    AssertionError
        If any check fails. The message lists each failure, with its traceback if it has one.
    InputError
        If the method, the dataset or a parameter is invalid.
    """
    __tracebackhide__ = True
    results = findings(os.fspath(method), os.fspath(dataset), parameters or {}, Datasets(data_dir))
    if failures := [f"{result}\n{result.traceback}".strip() for result in results if result.fault]:
        raise AssertionError("\n".join(failures))


def findings(
    method: str, dataset: str, overrides: dict[str, Any], datasets: Datasets
) -> Iterator[CheckResult]:
    """Yield the result of every check, in each scenario that the method declares."""
    suite = Suite.parse({"methods": method, "datasets": dataset, "device": "cpu"}, "check")
    with plugin_files(suite.plugin_files()), quiet_avalanche():
        report_broken_plugins()
        plan = make_plan(suite, overrides, datasets)
        planned = {(run.entry.method, run.setting.scenario) for run in plan.runs}
        for choice in resolve_choices(suite, installed().methods, {}):
            for scenario in installed().methods[choice.name].scenarios:
                if (choice.name, scenario) not in planned:
                    key = choice.name, public_name(dataset), scenario
                    reason = plan.skipped.get(key, "there is no such scenario")
                    yield CheckResult(choice.name, scenario, "runs", reason)
        for run in plan.runs:
            with TemporaryDirectory() as folder:
                yield from _check_run(run, plan.datasets[run.setting.fingerprint], Path(folder))


def _check_run(run: Run, dataset: Dataset, folder: Path) -> Iterator[CheckResult]:
    from dendsom_avalanche.experiments.conformance import CHECKS, MethodChecker

    result = partial(CheckResult, run.entry.method, run.setting.scenario)
    if isinstance(outcome := attempt([run], dataset, Outputs(folder)), Failure):
        yield result("runs", *outcome)
        return
    yield result("runs", None)
    [(method, parameters)], stream, context = set_up([run], dataset, folder)
    checker = MethodChecker(method, parameters, stream, context, outcome.results[0])
    for name, check in CHECKS.items():
        try:
            yield result(name, check(checker))
        except Exception as error:
            yield result(name, *Failure.of(error))
