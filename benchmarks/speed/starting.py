"""A new process, with no compiled kernels and with them."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.speed.timing import best_seconds, command, print_table, ratio, ready

_IMPORTS = "import numba, sklearn.datasets"
_USE = """
from sklearn.datasets import load_digits
from dendsom_avalanche import DendSOM, DynamicGNG, PMIClassifier
digits = load_digits()
PMIClassifier({}).partial_fit(digits.images, digits.target).predict(digits.images)
"""


def report(data_dir: Path, rounds: int) -> None:
    with TemporaryDirectory() as scratch:

        def start(cache: str, program: str, *arguments: str) -> None:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            command(program, *arguments, env=environment, cwd=mkdtemp(dir=scratch))

        def measure(job: tuple[str, ...], imports: str) -> dict[str, str]:
            cache = mkdtemp(dir=scratch)
            ours, theirs = ready(start, cache, *job), ready(command, "python", "-c", imports)
            first = best_seconds({"ours": ours}, rounds=1)["ours"]
            later = best_seconds({"ours": ours, "imports": theirs}, rounds)
            return {
                "First time": f"{first:.1f} s",
                "Later": f"{later['ours']:.1f} s",
                "Later, over importing its libraries": ratio(later["ours"] / later["imports"]),
            }

        script, avalanche = ("python", "-c"), "import numba, avalanche.training"
        rows = {
            "DendSOM on digits": measure((*script, _USE.format("DendSOM(patch_size=4)")), _IMPORTS),
            "DynamicGNG on digits": measure((*script, _USE.format("DynamicGNG()")), _IMPORTS),
            "`dendsom --help`": measure(("dendsom", "--help"), "import typer"),
            "`dendsom run --method dendsom`": measure(
                ("dendsom", "run", "--method", "dendsom"), avalanche
            ),
            "`dendsom run`, 39 runs": measure(("dendsom", "run"), avalanche),
        }
    print_table("Starting", rows)
