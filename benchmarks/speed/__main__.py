from pathlib import Path
from typing import Annotated

import torch
import typer
from threadpoolctl import threadpool_limits

from benchmarks.speed import soms


def main(
    data_dir: Annotated[Path, typer.Option(envvar="DENDSOM_DATA")] = Path("~/.cache/dendsom"),
    rounds: int = 5,
) -> None:
    """Print the tables of docs/speed.md. Run nothing else meanwhile."""
    torch.set_num_threads(1)
    with threadpool_limits(1):
        soms.report(data_dir.expanduser(), rounds)


typer.run(main)
