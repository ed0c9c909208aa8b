"""The flags of `dendsom run`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dendsom_avalanche.cli.options import (
    Assignments,
    DataDir,
    Plugins,
    Strict,
    parse_list_or_value,
    parse_overrides,
    parse_value,
    parse_values,
    repeated,
)


def run(
    suite: Annotated[
        Path | None, Argument(help="A TOML file, or a suite of `dendsom list`. Flags override it.")
    ] = None,
    dataset: Annotated[
        list[str] | None, repeated("A name, file or folder. Default: digits.")
    ] = None,
    method: Annotated[
        list[str] | None, repeated("A name, a .py file, or all. Default: all but those on request.")
    ] = None,
    scenario: Annotated[
        list[str] | None,
        repeated(
            "task, domain or class (default: all three); to cluster, regular, batch or drift."
        ),
    ] = None,
    seeds: Annotated[
        str | None,
        Option(metavar="N|A,B,...", help="Run seeds 0 to N-1, or a list: 3,7 or [7]. Default: 1."),
    ] = None,
    protocol: Annotated[
        str | None, Option(help="split (default), permuted, rotated, domains, joint or blurry.")
    ] = None,
    tasks: Annotated[int | None, Option(help="How many tasks there are.")] = None,
    first_task: Annotated[
        int | None, Option(help="The classes of the first task, which --tasks counts too.")
    ] = None,
    class_order: Annotated[
        str | None, Option(help="fixed, shuffled, a PyCIL seed (1993) or all labels: cat,dog,ant.")
    ] = None,
    budget: Annotated[
        str | None, Option(help="one-pass (default), papers, steps a task, or epochs: 50-epochs.")
    ] = None,
    test_every: Annotated[
        int | None, Option(metavar="SAMPLES", help="Also test during tasks, for anytime accuracy.")
    ] = None,
    preset: Annotated[str | None, Option(help="Named settings, such as thesis.")] = None,
    assignments: Assignments = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="[METHOD.]NAME=A,B,...", help="Give each of these values a row of its own."),
    ] = None,
    tune: Annotated[
        bool | None, Option(help="Search each method's grid on validation data first.")
    ] = None,
    scored_on: Annotated[str | None, Option(help="test, or validation.")] = None,
    plugin: Plugins = None,
    metric: Annotated[list[str] | None, repeated("A plugin's metric, to record as well.")] = None,
    label_column: Annotated[
        str | None, Option(help="A table's column of classes: its name, or its number from 1.")
    ] = None,
    domain_column: Annotated[
        str | None, Option(help="For --protocol domains, a table's column. Default: domain.")
    ] = None,
    text_column: Annotated[
        str | None, Option(help="For --features, a table's column of text. Default: text.")
    ] = None,
    features: Annotated[
        str | None,
        Option(metavar="MODEL", help="Learn on a frozen encoder: its hub name or its folder."),
    ] = None,
    features_precision: Annotated[
        str | None, Option(help="The encoder's: float32 (default) or bfloat16.")
    ] = None,
    ignore_column: Annotated[list[str] | None, repeated("A column that is no feature.")] = None,
    image_size: Annotated[int | None, Option(help="Crop and scale images to this square.")] = None,
    encoding: Annotated[
        str | None, Option(help="Of a CSV file that is not UTF-8, UTF-16 or cp1252.")
    ] = None,
    scale: Annotated[
        str | None, Option(help="auto (default) scales your own data; none leaves it as it is.")
    ] = None,
    device: Annotated[str | None, Option(help="auto, cpu or cuda.")] = None,
    jobs: Annotated[int, Option(min=1, help="How many runs go at once.")] = 1,
    threads: Annotated[int, Option(min=1, help="Threads for the kernels of each run.")] = 1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    timeout: Annotated[float | None, Option(help="Seconds after which a run fails.")] = None,
    save_models: Annotated[
        bool, Option("--save-models", help="Keep each run's model in OUT/models.")
    ] = False,
    log: Annotated[str | None, Option(help="tensorboard, to log curves in OUT/runs.")] = None,
    debug: Annotated[
        bool,
        Option("--debug", help="Run in this process, with prints and breakpoints, unrecorded."),
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only list what is to do.")] = False,
    data_dir: DataDir = None,
    out: Annotated[Path, Option(help="For records and leaderboard.md.")] = Path("results"),
    strict: Strict = False,
) -> None:
    """Run benchmarks and print their leaderboard. Finished runs are not repeated."""
    from dendsom_avalanche.cli.running import run_and_show
    from dendsom_avalanche.runner.execute import Resources
    from dendsom_avalanche.runner.suite import load_suite

    flags = {
        "datasets": dataset,
        "methods": method,
        "scenarios": scenario,
        "seeds": seeds and parse_list_or_value(seeds),
        "budget": budget and parse_value(budget),
        "test_every": test_every,
        "preset": preset,
        "sweep": dict(parse_values("--sweep", text) for text in sweep or []),
        "tune": tune,
        "scored_on": scored_on,
        "device": device,
        "plugins": plugin,
        "metrics": metric,
        "label_column": label_column,
        "domain_column": domain_column,
        "text_column": text_column,
        "features": features,
        "features_precision": features_precision,
        "ignore_columns": ignore_column,
        "image_size": image_size,
        "encoding": encoding,
        "scale": scale,
    }
    protocol_flags = {
        "name": protocol,
        "tasks": tasks,
        "first_task": first_task,
        "class_order": class_order and parse_list_or_value(class_order),
    }
    resolved = load_suite(suite, flags, protocol_flags)
    wanted = {"jobs": jobs, "threads": threads, "scheduler": scheduler, "timeout": timeout}
    wanted |= {"save_models": save_models, "log": log, "debug": debug}
    overrides, resources = parse_overrides(assignments), Resources.parse(wanted, "option")
    if not run_and_show(resolved, overrides, data_dir, out, resources, dry_run, strict):
        raise typer.Exit(1)
