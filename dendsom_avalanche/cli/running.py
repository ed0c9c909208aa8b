"""`dendsom run`, once its flags have been parsed."""

import traceback
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer

from dendsom_avalanche.api.messages import messages, report_broken_plugins
from dendsom_avalanche.api.sweep import Sweep
from dendsom_avalanche.cli.display import show_table
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Run
from dendsom_avalanche.registry import plugin_files
from dendsom_avalanche.report.rows import labels, shared_training
from dendsom_avalanche.report.tables import title
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.execute import Resources
from dendsom_avalanche.runner.suite import Suite


def run_and_show(
    suite: Suite,
    overrides: Mapping[str, Any],
    data_dir: Path | None,
    out: Path,
    resources: Resources,
    dry_run: bool,
    strict: bool,
) -> bool:
    """Run a suite and print its tables. Return True unless a run failed."""
    with plugin_files(suite.plugin_files()):
        report_broken_plugins(strict)
        sweep = Sweep(suite, overrides, Datasets(data_dir), out, resources)
        if dry_run:
            for plan, pending in sweep.stages(dry_run=True):
                _list_runs(plan.runs, pending)
                if pending and plan.searches:
                    messages.print("Which settings then run on test data depends on this search.")
                    break
            return True
        try:
            tables = sweep.run()
        except KeyboardInterrupt:
            messages.print(
                "Stopped. Finished runs are kept, and the same command resumes the rest."
            )
            raise typer.Exit(130) from None
        except InputError, OSError:
            if resources.debug:  # `main` would show only the message.
                traceback.print_exc()
            raise
    for table in tables:
        show_table(table)
    if any(row.seeds > 1 for table in tables for row in table.rows):
        messages.print(
            "± is a 95% interval over seeds, and ≈ a row that no test tells from the first."
        )
    if sweep.failures:
        messages.print(f"Failed runs: {sweep.failures:,}. The same command tries them again.")
    return not sweep.failures


def _list_runs(runs: list[Run], pending: list[Run]) -> None:
    to_do = Counter(run.identity[:2] for run in pending)
    benchmarks: dict[str, list[Run]] = {}
    for run in runs:
        if run.seed == run.seeds[0]:
            benchmarks.setdefault(run.setting.identity, []).append(run)
    for rows in benchmarks.values():
        typer.echo(title(rows[0].setting))
        entries = [run.entry for run in rows]
        for run, label in zip(rows, labels(entries, shared_training(entries)), strict=True):
            left = to_do[run.identity[:2]]
            typer.echo(f"  {label}: {left:,} to do, {run.planned_seeds - left:,} done")
