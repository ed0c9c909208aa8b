"""`dendsom run`: do what is not done, then show the tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.progress import MofNCompleteColumn, Progress

from dendsom_avalanche.cli.display import messages, show_table
from dendsom_avalanche.records import Run, newest
from dendsom_avalanche.report.formats import to_markdown
from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner.execute import execute
from dendsom_avalanche.runner.plan import Plan, make_plan
from dendsom_avalanche.runner.store import RecordFile, read_records
from dendsom_avalanche.runner.suite import Suite
from dendsom_avalanche.runner.tuning import choose


def run_suite(
    suite: Suite, overrides: Mapping[str, Any], data_dir: Path, out: Path, jobs: int, threads: int
) -> bool:
    """Return whether every run succeeded."""
    plan = make_plan(suite, overrides, data_dir, threads)
    for remark in plan.remarks:
        messages.print(remark)
    if suite.tune:
        messages.print("Searching on validation data.")
    succeeded = _complete(plan, data_dir, out, jobs)
    if suite.tune and suite.scored_on == "test":
        winners = choose(plan.contests, read_records([out / "records"]))
        search, plan = plan, make_plan(suite, overrides, data_dir, threads, winners)
        plan.skipped = {who: why for who, why in plan.skipped.items() if who not in search.skipped}
        messages.print("Running the winners on test data.")
        succeeded &= _complete(plan, data_dir, out, jobs)
    _publish(plan, out)
    return succeeded


def _complete(plan: Plan, data_dir: Path, out: Path, jobs: int) -> bool:
    """Do the runs that are not yet done."""
    file = RecordFile(out, uses_gpu=any(run.device == "cuda" for run in plan.runs))
    for who, why in plan.skipped.items():
        messages.print(f"Skipping {who}: {why}")
    done = {r.run.key for r in newest(read_records([out / "records"])).values() if r.result}
    waiting = [run for run in plan.runs if run.key not in done]
    messages.print(f"{len(waiting):,} runs to do, {len(plan.runs) - len(waiting):,} already done.")
    return _work(waiting, file, data_dir, out, jobs) if waiting else True


def _publish(plan: Plan, out: Path) -> None:
    tables = make_tables(read_records([out / "records"]))
    page = out / "leaderboard.md"
    page.write_text(to_markdown(tables), encoding="utf-8")
    asked_for = {run.setting.identity for run in plan.runs if run.seed == 0}
    for table in tables:
        if table.setting.identity in asked_for:
            show_table(table)
    messages.print(f"Wrote {page}")


def _work(runs: list[Run], file: RecordFile, data_dir: Path, out: Path, jobs: int) -> bool:
    succeeded = True
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=messages, transient=True, redirect_stdout=False) as progress:
        bar = progress.add_task("Loading libraries and kernels", total=len(runs))
        for record, traceback in execute(runs, data_dir, jobs):
            file.append(record)
            progress.update(bar, advance=1, description="Running")
            if traceback:
                succeeded, run = False, record.run
                log = out / "failures" / f"{run.key}.txt"
                log.parent.mkdir(exist_ok=True)
                log.write_text(traceback, encoding="utf-8")
                messages.print(f"{run.entry.method} failed: {record.error} (see {log})")
    return succeeded
