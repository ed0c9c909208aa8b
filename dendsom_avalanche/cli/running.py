"""`dendsom run`, once its plan is made: do what is not done, then show the tables."""

from pathlib import Path

from rich.progress import MofNCompleteColumn, Progress

from dendsom_avalanche.cli.display import messages, show_table
from dendsom_avalanche.records import Run, newest
from dendsom_avalanche.report.formats import to_markdown
from dendsom_avalanche.report.tables import make_tables
from dendsom_avalanche.runner.execute import execute
from dendsom_avalanche.runner.plan import Plan
from dendsom_avalanche.runner.store import RecordFile, read_records


def run_plan(plan: Plan, data_dir: Path, out: Path, jobs: int) -> bool:
    """Return whether every run succeeded."""
    file = RecordFile(out, uses_gpu=any(run.device == "cuda" for run in plan.runs))
    for remark in plan.remarks:
        messages.print(remark)
    for reason in plan.skipped:
        messages.print(f"Skipping {reason}")
    done = {r.run.key for r in newest(read_records([out / "records"])).values() if r.result}
    waiting = [run for run in plan.runs if run.key not in done]
    messages.print(f"{len(waiting):,} runs to do, {len(plan.runs) - len(waiting):,} already done.")
    succeeded = _work(waiting, file, data_dir, out, jobs) if waiting else True

    tables = make_tables(read_records([out / "records"]))
    page = out / "leaderboard.md"
    page.write_text(to_markdown(tables), encoding="utf-8")
    asked_for = {run.setting.identity for run in plan.runs if run.seed == 0}
    for table in tables:
        if table.setting.identity in asked_for:
            show_table(table)
    messages.print(f"Wrote {page}")
    return succeeded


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
