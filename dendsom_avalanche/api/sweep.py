"""Runs a suite: executes the runs that have no result yet, then makes the tables."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from dendsom_avalanche.api.features import open_features
from dendsom_avalanche.api.messages import messages
from dendsom_avalanche.api.progress import ProgressDisplay
from dendsom_avalanche.records import Record, Run, latest_records
from dendsom_avalanche.report.formats import to_markdown
from dendsom_avalanche.report.tables import Table, make_tables
from dendsom_avalanche.runner.attempt import Outcome, Outputs, Success
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.execute import Pool, Resources, execute, open_pool
from dendsom_avalanche.runner.outputs import RunFiles
from dendsom_avalanche.runner.plan import Plan, make_plan
from dendsom_avalanche.runner.rescoring import can_rescore, rescore
from dendsom_avalanche.runner.store import Store, UnrecordedStore
from dendsom_avalanche.runner.suite import Suite
from dendsom_avalanche.runner.tuning import BestParams, select_best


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
        self._suite, self._resources, out = suite, resources, out.expanduser()
        self._store = UnrecordedStore(out / "debug") if resources.debug else Store(out)
        threads, remote = resources.threads_per_run, bool(resources.scheduler)
        self._plan = partial(make_plan, suite, overrides, datasets, threads, remote)
        self._progress, self._logs = ProgressDisplay(), list[Path]()
        self.failures = 0

    def run(self) -> list[Table]:
        """Write the folder's leaderboard, and return the tables of the suite's benchmarks."""
        with closing(open_pool(self._suite, self._resources, self._progress.show)) as pool:
            for plan, pending in self.stages():
                self._store.check_writable()
                self._rescore(plan)
                if pending:
                    self._execute(pool, plan, pending)
        self._report_files(plan)
        tables = make_tables(self._store.records())
        if self._resources.debug:
            messages.print("Runs with --debug are not recorded.")
        else:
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

    def _outputs(self, plan: Plan) -> Outputs:
        """The models of a search are never saved."""
        wanted = self._resources
        save_models = wanted.save_models and not plan.searches
        return Outputs(self._store.out.absolute(), save_models, bool(wanted.log), wanted.debug)

    def _finished(self) -> dict[str, Record]:
        latest = latest_records(self._store.records()).values()
        return {record.run.key: record for record in latest if record.result}

    def _pending(self, plan: Plan) -> list[Run]:
        finished, outputs = self._finished(), self._outputs(plan)
        pending = [run for run in plan.runs if not _is_done(run, finished.get(run.key), outputs)]
        for message in plan.skip_messages():
            messages.print(f"Skipping {message}")
        done = len(plan.runs) - len(pending)
        messages.print(f"Runs: {len(pending):,} to do, {done:,} already done.")
        return pending

    def _rescore(self, plan: Plan) -> None:
        if not plan.runs or not (wanted := plan.runs[0].metric_keys):
            return
        rows = {run.row_key for run in plan.runs}
        records = rescore(list(self._finished().values()), rows, wanted, self._store.out)
        for record in records:
            self._store.append(record)
        if records:
            messages.print(f"Scored {len(records):,} finished runs again, without training.")

    def _execute(self, pool: Pool, plan: Plan, runs: list[Run]) -> None:
        outputs, progress = self._outputs(plan), self._progress
        outcomes = execute(pool, plan, runs, outputs, self._resources.timeout, progress.show)
        with progress.showing("Runs", len(runs), live=not outputs.debug):
            for run, outcome in outcomes:
                self._save(run, outcome)
                progress.advance()

    def _save(self, run: Run, outcome: Outcome) -> None:
        if (log := RunFiles(self._store.out, run).log).exists():
            self._logs.append(log)
        # The time is taken here, because the clocks of a cluster's machines may differ.
        record = partial(Record, run=run, finished=time.time())
        if isinstance(outcome, Success):
            self._store.append(record(result=outcome.results[0], machine=outcome.machine))
            return
        self.failures += 1
        self._store.append(record(error=outcome.cause))
        message = f"{run.entry.method} failed: {outcome.cause}"
        if outcome.traceback:
            message += f" (see {self._store.write(f'failures/{run.key}.txt', outcome.traceback)})"
        messages.print(message)

    def _report_files(self, plan: Plan) -> None:
        if logs := self._logs:
            more = f", and {len(logs) - 1:,} more logs like it" if logs[1:] else ""
            messages.print(f"Prints and notices are in {logs[0]}{more}")
        if self._resources.log:
            messages.print(f"To see the curves: tensorboard --logdir {self._store.out / 'runs'}")
        if self._outputs(plan).save_models:
            records = filter(None, map(self._finished().get, (run.key for run in plan.runs)))
            if unsaved := {
                r.run.entry.method for r in records if r.result and not r.result.savable
            }:
                messages.print(
                    f"No models are saved of {', '.join(sorted(unsaved))}: only our classifiers, a "
                    "state_dict of tensors, and fitted arrays can be saved without pickles."
                )


def _is_done(run: Run, record: Record | None, outputs: Outputs) -> bool:
    """A finished run is done again if it lacks a file that is needed now."""
    if not record or not record.result or not can_rescore(record, run.metric_keys, outputs.folder):
        return False
    if outputs.tensorboard and not RunFiles(outputs.folder, run).has_tensorboard_log:
        return False
    needs_model = outputs.save_models and record.result.savable
    return not needs_model or RunFiles(outputs.folder, run).has_model
