"""The `dendsom` command itself: two workers against one, and resuming a long suite."""

from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.speed.timing import best_seconds, command, print_table, ratio, ready
from dendsom_avalanche.records import Record
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import Store
from dendsom_avalanche.runner.suite import load_suite

_EQUAL_RUNS = "--dataset mnist --method rsom --scenario class --seeds 16"
_SWEEP = """
scenarios = "regular"
seeds = 100
methods = [{{ name = "dynamic-competitive", grid.gain = {{ log = [0.001, 5], count = {} }} }}]
"""


def report(data_dir: Path, rounds: int) -> None:
    """Each command is timed once, whatever `rounds` is: they take minutes."""
    with TemporaryDirectory() as scratch:

        def run(arguments: str) -> None:
            folders = "--data-dir", data_dir, "--out", mkdtemp(dir=scratch)
            command("dendsom", "run", *arguments.split(), *folders)

        run("--method rsom --scenario class")  # Compiles the kernels.
        suite, out = finished_sweep(Path(scratch), settings=1000)
        trials = {str(jobs): ready(run, f"{_EQUAL_RUNS} --jobs {jobs}") for jobs in (1, 2)}
        trials["resume"] = ready(command, "dendsom", "run", suite, "--out", out)
        seconds = best_seconds(trials, rounds=1)
    rows = {
        "16 equal runs on two workers": {
            "Seconds": f"{seconds['2']:.0f}",
            "Speed over one worker": ratio(seconds["1"] / seconds["2"]),
        },
        "Resuming 100,000 finished runs": {"Seconds": f"{seconds['resume']:.1f}"},
    }
    print_table("The whole command", rows)


def finished_sweep(folder: Path, settings: int) -> tuple[Path, Path]:
    """Write a suite, and a folder in which all its runs have a copy of one real result."""
    suite, real, store = folder / "sweep.toml", Store(folder / "real"), Store(folder / "sweep")
    flags = "--method", "dynamic-competitive", "--scenario", "regular"
    command("dendsom", "run", *flags, "--out", real.out)
    suite.write_text(_SWEEP.format(settings))
    [record] = real.records()
    for run in make_plan(load_suite(suite, {}, {}), {}, Datasets()).runs:
        store.append(Record(run=run, finished=record.finished, result=record.result))
    return suite, store.out
