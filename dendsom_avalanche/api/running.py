"""Runs a suite: executes the runs that have no result yet, then makes the tables."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dendsom_avalanche.api.features import open_features
from dendsom_avalanche.api.messages import messages, progress_bar, report_broken_plugins
from dendsom_avalanche.records import Record, Run
from dendsom_avalanche.registry import plugin_files
from dendsom_avalanche.report.formats import flat_rows, to_markdown
from dendsom_avalanche.report.tables import Table, make_tables
from dendsom_avalanche.runner.attempt import Outcome, Success
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.execute import Resources, execute, open_pool
from dendsom_avalanche.runner.plan import Plan, make_plan
from dendsom_avalanche.runner.store import Store, model_name
from dendsom_avalanche.runner.suite import Suite, load_suite
from dendsom_avalanche.runner.tuning import BestParams, select_best

if TYPE_CHECKING:
    import pandas as pd


def run_suite(
    suite: Path | str | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    out: Path | str = "results",
    data_dir: Path | str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run a suite as `dendsom run` does, and return its leaderboard.

    Runs that already have a result in `out` are not repeated.

    Parameters
    ----------
    suite : str or Path, default=None
        A TOML suite file, or the name of a shipped suite. Without one, `options` describe it all.
    parameters : mapping of str to object, default=None
        Method parameters as for `--set`, keyed by "parameter" or "method.parameter".
    out : str or Path, default="results"
        The folder for the records and `leaderboard.md`.
    data_dir : str or Path, default=None
        The folder of public datasets. If None, `$DENDSOM_DATA` or else `~/.cache/dendsom`.
    **options
        Keys of a suite file, such as `methods` or `seeds`, which override the file. Also
        `jobs` (int, default=1), `threads` (int, default=1), `scheduler` (str, default=None),
        `timeout` (float, default=None) and `save_models` (bool, default=False), which mean the
        same as the flags of those names.

    Returns
    -------
    pandas.DataFrame
        One row for each method and its parameters on each benchmark of the suite, including
        earlier runs in `out`. The columns are those of `dendsom leaderboard --format csv`. A failed
        run raises no exception: its row has `errors` and no scores.

    Raises
    ------
    InputError
        If the suite or its data is invalid, or if `out` cannot be written.
    """
    import pandas as pd

    given = {name: options.pop(name) for name in Resources.model_fields if name in options}
    resources = Resources.parse(given, "run_suite")
    resolved = load_suite(Path(suite) if suite else None, options, {})
    with plugin_files(resolved.plugin_files()):
        report_broken_plugins()
        sweep = Sweep(resolved, parameters or {}, Datasets(data_dir), Path(out), resources)
        return pd.DataFrame(flat_rows(sweep.run()))


class Sweep:
    """Plans a suite, executes its pending runs and stores their records in an output folder."""

    def __init__(
        self,
        suite: Suite,
        overrides: Mapping[str, Any],
        datasets: Datasets,
        out: Path,
        resources: Resources,
    ) -> None:
        self._suite, self._resources, self._store = suite, resources, Store(out.expanduser())
        threads, remote = resources.threads_per_run, bool(resources.scheduler)
        self._plan = partial(make_plan, suite, overrides, datasets, threads, remote)
        self.failures = 0

    def run(self) -> list[Table]:
        """Write the folder's leaderboard, and return the tables of the suite's benchmarks."""
        with closing(open_pool(self._suite, self._resources)) as pool:
            for plan, pending in self.stages():
                self._store.check_writable()
                if pending:
                    outcomes = execute(pool, plan, pending, self._resources_for(plan))
                    self._collect(outcomes, len(pending))
        tables = make_tables(self._store.records())
        messages.print(f"Wrote {self._store.write('leaderboard.md', to_markdown(tables))}")
        benchmarks = {run.setting.identity for run in plan.runs if run.seed == run.seeds[0]}
        return [table for table in tables if table.setting.identity in benchmarks]

    def stages(self, dry_run: bool = False) -> Iterator[tuple[Plan, list[Run]]]:
        """Yield each plan with its pending runs.

        A suite that tunes has a second plan, which is made from the records of the first.
        """
        plan = self._make_plan(None, dry_run)
        for remark in plan.remarks:
            messages.print(remark)
        if self._suite.tune:
            messages.print("Searching on validation data.")
        yield plan, self._pending(plan)
        if self._suite.tune and self._suite.scored_on == "test":
            final = self._make_plan(select_best(plan.searches, self._store.records()), dry_run)
            final.skipped = {k: why for k, why in final.skipped.items() if k not in plan.skipped}
            messages.print("Running the best parameters on test data.")
            yield final, self._pending(final)

    def _make_plan(self, best_params: BestParams | None, dry_run: bool) -> Plan:
        if not self._suite.features:
            return self._plan(best_params)
        with closing(open_features(self._suite, self._resources)) as features:
            preview = self._plan(best_params, partial(features.of_dataset, preview=True))
            if dry_run:
                return preview
            self._store.check_writable()
            return self._plan(best_params, features.of_dataset)

    def _pending(self, plan: Plan) -> list[Run]:
        pending = self._store.not_done(plan.runs, self._resources_for(plan).save_models)
        for message in plan.skip_messages():
            messages.print(f"Skipping {message}")
        done = len(plan.runs) - len(pending)
        messages.print(f"Runs: {len(pending):,} to do, {done:,} already done.")
        return pending

    def _resources_for(self, plan: Plan) -> Resources:
        """The models of a search are never saved."""
        return self._resources.model_copy(update={"save_models": False} if plan.searches else {})

    def _collect(self, outcomes: Iterator[tuple[Run, Outcome]], total: int) -> None:
        with progress_bar("Running", total) as advance:
            for run, outcome in outcomes:
                self._save(run, outcome)
                advance(1)

    def _save(self, run: Run, outcome: Outcome) -> None:
        # The time is taken here, because the clocks of a cluster's machines may differ.
        record = partial(Record, run=run, finished=time.time())
        if isinstance(outcome, Success):
            if outcome.model:
                self._store.write(model_name(run), outcome.model)
            self._store.append(record(result=outcome.results[0], machine=outcome.machine))
            return
        self.failures += 1
        self._store.append(record(error=outcome.cause))
        message = f"{run.entry.method} failed: {outcome.cause}"
        if outcome.traceback:
            message += f" (see {self._store.write(f'failures/{run.key}.txt', outcome.traceback)})"
        messages.print(message)
