"""The `dendsom` command itself: two workers against one, and resuming a long suite."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.timing import print_table
from dendsom_avalanche.records import Record
from dendsom_avalanche.runner.datasets import Datasets
from dendsom_avalanche.runner.plan import make_plan
from dendsom_avalanche.runner.store import Store
from dendsom_avalanche.runner.suite import load_suite

_EQUAL_RUNS = "--dataset mnist --method rsom --scenario class --seeds 12"
_SWEEP = """
scenarios = "regular"
seeds = 100
methods = [{ name = "dynamic-competitive", grid.gain = { log = [0.001, 5], count = 1000 } }]
"""


def report(data_dir: Path, rounds: int) -> None:
    """Each command is timed once, whatever `rounds` is: they take minutes."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def seconds(arguments: str, out: str) -> float:
            command = [Path(sys.executable).with_name("dendsom"), "run", *arguments.split()]
            places = ["--data-dir", data_dir.absolute(), "--out", out]
            start = time.perf_counter()
            subprocess.run(
                [*map(str, command + places)], cwd=folder, check=True, capture_output=True
            )
            return time.perf_counter() - start

        seconds("--method rsom --method dynamic-competitive --scenario class", "compiled")
        one, two = (seconds(f"{_EQUAL_RUNS} --jobs {jobs}", f"jobs{jobs}") for jobs in (1, 2))
        seconds("--method dynamic-competitive --scenario regular", "real")
        _finish_on_paper(folder / "sweep.toml", Store(folder / "real"), Store(folder / "sweep"))
        figures = {
            "Seconds with one worker": f"{one:.0f}",
            "Speed of two workers over one": f"{one / two:.2f}",
            "Seconds to resume 100,000 finished runs": f"{seconds('sweep.toml', 'sweep'):.1f}",
        }
    print_table("The whole command", {"": figures})


def _finish_on_paper(suite: Path, real: Store, store: Store) -> None:
    """Give each run of the sweep the result of one real run."""
    suite.write_text(_SWEEP)
    [model] = real.records()
    for run in make_plan(load_suite(suite, {}, {}), {}, Datasets()).runs:
        store.append(Record(run=run, finished=model.finished, result=model.result))
