from importlib import import_module
from pathlib import Path
from typing import Annotated

import torch
import typer
from threadpoolctl import threadpool_limits

from dendsom_avalanche.experiments.quiet import quiet_avalanche

USUAL = [
    "training", "calls", "interfaces", "scaling", "plumbing", "tables", "starting", "runner",
    "dynamic", "fine_tuning", "resnet", "features", "ranpac", "memory", "batch_som", "pooled",
]  # fmt: skip


def main(
    names: Annotated[
        list[str] | None, typer.Argument(help=f"gpu, or some of the usual: {', '.join(USUAL)}.")
    ] = None,
    data_dir: Annotated[Path, typer.Option(envvar="DENDSOM_DATA")] = Path("~/.cache/dendsom"),
    rounds: int = 3,
) -> None:
    """Print the tables of docs/speed.md. Run nothing else meanwhile."""
    if strangers := set(names or []) - {*USUAL, "gpu"}:
        raise typer.BadParameter(f"there is no benchmark {min(strangers)!r}")
    # Imported first, since the limit reaches only the libraries that are loaded.
    benchmarks = [import_module(f"benchmarks.speed.{name}") for name in names or USUAL]
    torch.set_num_threads(1)
    with threadpool_limits(1), quiet_avalanche():
        for benchmark in benchmarks:
            benchmark.report(data_dir.expanduser().absolute(), rounds)


typer.run(main)
