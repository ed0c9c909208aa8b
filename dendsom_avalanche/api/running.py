"""Running a suite: do what is not done, then make the tables."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from rich.progress import MofNCompleteColumn, Progress

from dendsom_avalanche.api.messages import messages, report_broken_plugins
from dendsom_avalanche.records import Record, Result, Run
from dendsom_avalanche.registry import plugin_files
from dendsom_avalanche.report.formats import flat_rows, to_markdown
from dendsom_avalanche.report.tables import Table, make_tables
from dendsom_avalanche.runner.attempt import Ending
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.execute import Resources, execute
from dendsom_avalanche.runner.plan import Plan, make_plan
from dendsom_avalanche.runner.store import Store, model_name
from dendsom_avalanche.runner.suite import Suite, load_suite
from dendsom_avalanche.runner.tuning import choose

_LOG_SECONDS = 30  # Between lines of progress, where no bar can be drawn.


def run_suite(
    suite: Path | str | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    out: Path | str = "results",
    data_dir: Path | str | None = None,
    **options: Any,
) -> Any:
    """Do what `dendsom run` does, and return the leaderboard as a pandas DataFrame.

    `options` are the keys of a suite file, which they override, and `jobs`, `threads`,
    `scheduler`, `timeout` and `save_models`. `parameters` is `--set`. A run that fails raises
    nothing: its row has `errors`.
    """
    import pandas as pd

    wanted = {name: options.pop(name) for name in Resources.model_fields if name in options}
    resources = Resources.parse(wanted, "run_suite")
    resolved = load_suite(Path(suite) if suite else None, options, {})
    with plugin_files(resolved.plugin_files()):
        report_broken_plugins()
        sweep = Sweep(resolved, parameters or {}, Datasets(data_dir), Path(out), resources)
        return pd.DataFrame(flat_rows(sweep.run()))


class Sweep:
    """A suite on its way into an output folder."""

    def __init__(
        self,
        suite: Suite,
        overrides: Mapping[str, Any],
        datasets: Datasets,
        out: Path,
        resources: Resources = Resources(),
    ) -> None:
        self._suite, self._resources, self._store = suite, resources, Store(out.expanduser())
        where = resources.threads_per_run, bool(resources.scheduler)
        self._plan = partial(make_plan, suite, overrides, datasets, *where)
        self.failures = 0

    def run(self) -> list[Table]:
        """Write the folder's leaderboard, and return the tables that the suite has a part in."""
        for plan, waiting in self.stages():
            self._store.check_writable()
            if waiting:
                self._work(plan, waiting)
        tables = make_tables(self._store.records())
        messages.print(f"Wrote {self._store.write('leaderboard.md', to_markdown(tables))}")
        asked_for = {run.setting.identity for run in plan.runs if run.seed == 0}
        return [table for table in tables if table.setting.identity in asked_for]

    def stages(self) -> Iterator[tuple[Plan, list[Run]]]:
        """Each plan, with its runs that are not done. The second depends on the first's records."""
        plan = self._plan()
        for remark in plan.remarks + ["Searching on validation data."] * self._suite.tune:
            messages.print(remark)
        yield plan, self._waiting(plan)
        if self._suite.tune and self._suite.scored_on == "test":
            final = self._plan(choose(plan.contests, self._store.records()))
            final.skipped = {k: why for k, why in final.skipped.items() if k not in plan.skipped}
            messages.print("Running the winners on test data.")
            yield final, self._waiting(final)

    def _waiting(self, plan: Plan) -> list[Run]:
        waiting = self._store.not_done(plan.runs, self._resources_for(plan).save_models)
        for omission in plan.omissions():
            messages.print(f"Skipping {omission}")
        done = len(plan.runs) - len(waiting)
        messages.print(f"Runs: {len(waiting):,} to do, {done:,} already done.")
        return waiting

    def _resources_for(self, plan: Plan) -> Resources:
        """The models of a search are not worth their disk space."""
        return self._resources.model_copy(update={"save_models": False} if plan.contests else {})

    def _work(self, plan: Plan, runs: list[Run]) -> None:
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        with (
            Progress(*columns, console=messages, transient=True, redirect_stdout=False) as progress,
            closing(execute(plan, runs, self._resources_for(plan))) as endings,
        ):
            bar = progress.add_task("Loading libraries and kernels", total=len(runs))
            told = time.monotonic()
            for done, (run, ending) in enumerate(endings, 1):
                self._keep(run, ending)
                progress.update(bar, advance=1, description="Running")
                if not messages.is_interactive and time.monotonic() > told + _LOG_SECONDS:
                    messages.print(f"{done:,} of {len(runs):,} done.")
                    told = time.monotonic()

    def _keep(self, run: Run, ending: Ending) -> None:
        outcome, now = ending.outcome, time.time()  # By this clock, whatever a worker's says.
        if isinstance(outcome, Result):
            if ending.model:
                self._store.write(model_name(run), ending.model)
            self._store.append(
                Record(run=run, finished=now, result=outcome, machine=ending.machine or {})
            )
            return
        self.failures += 1
        self._store.append(Record(run=run, finished=now, error=outcome.cause))
        log = outcome.traceback and self._store.write(f"failures/{run.key}.txt", outcome.traceback)
        messages.print(f"{run.entry.method} failed: {outcome.cause}" + f" (see {log})" * bool(log))
