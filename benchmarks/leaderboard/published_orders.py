"""CWR, CWR+ and AR1 on the ten class orders of van de Ven, Li and Tolias (2021).

Their program relabels the digits by NumPy's legacy permutation, for the seeds 11 to 20.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from dendsom_avalanche import run_suite


def main(out: Path) -> None:
    """Print each method's Class-IL accuracy on Split MNIST: its mean and standard error."""
    tables = []
    for seed in range(11, 21):
        order = np.random.RandomState(seed).permutation(10).argsort().tolist()
        table = run_suite(
            datasets="mnist",
            methods=["cwr", "cwr+", "ar1"],
            scenarios="class",
            budget="papers",
            protocol={"class_order": order},
            out=out / str(seed),
        )
        tables.append(table)
    print(pd.concat(tables).groupby("method").accuracy.agg(["mean", "sem"]).round(2))


if __name__ == "__main__":
    typer.run(main)
