from pathlib import Path
from typing import Annotated

import torch
import typer
from threadpoolctl import threadpool_limits

from benchmarks.speed import dynamic, fine_tuning, gpu, runner, soms

BENCHMARKS = {
    "soms": soms.report,
    "dynamic": dynamic.report,
    "fine-tuning": fine_tuning.report,
    "runner": runner.report,
    "gpu": gpu.report,
}


def main(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="soms, dynamic, fine-tuning, runner or gpu. Default: all but gpu."),
    ] = None,
    data_dir: Annotated[Path, typer.Option(envvar="DENDSOM_DATA")] = Path("~/.cache/dendsom"),
    rounds: int = 5,
) -> None:
    """Print the tables of docs/speed.md. Run nothing else meanwhile."""
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name in names or ["soms", "dynamic", "fine-tuning", "runner"]:
            BENCHMARKS[name](data_dir.expanduser(), rounds)


typer.run(main)
