"""Ten times the samples, two threads, and a processor without AVX-512."""

import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.speed import inputs
from benchmarks.speed.cases import CASES, Case
from benchmarks.speed.timing import best_seconds, one_pass, print_table, ratio, ready
from dendsom_avalanche import PMIClassifier

_CHOSEN = [CASES[number] for number in (0, 3, 6, 7, 10, 16, 17)]
_HASWELL = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+popcnt,+sse4.1,+sse4.2",
}


def report(data_dir: Path, rounds: int) -> None:
    rows = {
        case.name: _measure(case, *inputs.load(case.input, data_dir), rounds) for case in _CHOSEN
    }
    script = [sys.executable, "-m", __name__, str(data_dir), str(rounds)]
    native, narrow = (
        json.loads(subprocess.check_output(script, env=os.environ | target))
        for target in ({}, _HASWELL)
    )
    for name, cells in rows.items():
        cells["Time with AVX2 only"] = ratio(narrow[name] / native[name])
    print_table("Training at other scales", rows)


def _measure(case: Case, x: Any, y: np.ndarray, rounds: int) -> dict[str, str]:
    long = (sparse.vstack if sparse.issparse(x) else np.concatenate)([x] * 10), np.tile(y, 10)
    one, two = (PMIClassifier(case.learner(threads)) for threads in (1, 2))
    trials = {"one": ready(one_pass, one, x, y), "two": ready(one_pass, two, x, y)}
    seconds = best_seconds(trials | {"long": ready(one_pass, one, *long)}, rounds)
    return {
        "Time at ten times the samples": ratio(seconds["long"] / seconds["one"]),
        "Peak MB": _peak(one, x, y),
        "Peak MB at ten times": _peak(one, *long),
        "Speed of two threads": ratio(seconds["one"] / seconds["two"]),
    }


def _peak(model: Any, x: Any, y: np.ndarray) -> str:
    tracemalloc.start()
    one_pass(model, x, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return f"{peak / 1e6:.1f}"


if __name__ == "__main__":  # Numba's target is fixed for the life of a process.
    folder = Path(sys.argv[1])
    fits = {c.name: ready(c.learner().fit, inputs.load(c.input, folder).x) for c in _CHOSEN}
    print(json.dumps(best_seconds(fits, int(sys.argv[2]) + 1)))
