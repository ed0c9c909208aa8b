"""offline-cifar10, shortened for a CPU: our replay in both precisions, and stock Avalanche's."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Annotated

import typer

from benchmarks.speed.timing import print_table
from benchmarks.stock_replay import Comparison
from dendsom_avalanche.data import Dataset
from dendsom_avalanche.data.public import load_cifar
from dendsom_avalanche.experiments.quiet import quiet_avalanche

EPOCHS, SEEDS = 3, 3
TRAIN, TEST = slice(None, None, 20), slice(None, None, 5)


def main(
    data_dir: Annotated[Path, typer.Option(envvar="DENDSOM_DATA")] = Path("~/.cache/dendsom"),
) -> None:
    """Print the table of docs/results.md."""
    full = load_cifar("CIFAR10", data_dir.expanduser())
    dataset = Dataset(
        full.train_x[TRAIN], full.train_y[TRAIN], full.test_x[TEST], full.test_y[TEST]
    )
    run = Comparison(dataset, "offline-cifar10", EPOCHS, curve=False)
    sides: dict[str, Callable[[int], float]] = {
        "Stock Avalanche's `Replay`": run.stock,
        "`replay`": run.ours,
        "`replay` in bfloat16": partial(run.ours, precision="bfloat16"),
    }
    rows = {}
    for name, side in sides.items():
        with quiet_avalanche():
            accuracies = list(map(side, range(SEEDS)))
        rows[name] = {
            "Mean ± standard deviation": f"{fmean(accuracies):.1f} ± {stdev(accuracies):.1f}",
            "Seeds": ", ".join(f"{accuracy:.1f}" for accuracy in accuracies),
        }
    print_table("Shortened offline CIFAR-10", rows)


if __name__ == "__main__":
    typer.run(main)
