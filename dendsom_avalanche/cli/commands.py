"""The commands and their flags."""

import re
import shlex
import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from dendsom_avalanche.errors import InputError, unknown

app = typer.Typer(
    help="Continual-learning benchmarks on Avalanche.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Strict = Annotated[bool, Option("--strict", help="Stop if any plugin fails to load.")]
DataDir = Annotated[
    Path | None, Option(help="Public datasets. Default: $DENDSOM_DATA, or ~/.cache/dendsom.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="[METHOD.]NAME=VALUE", help="Set a parameter of the methods."),
]


def _names(help_text: str, metavar: str = "NAME") -> Any:
    return Option(metavar=metavar, help=f"{help_text} Repeat it for several.")


Plugins = Annotated[list[str] | None, _names("Load a plugin without installing it.", "FILE.py")]


@app.command()
def run(
    suite: Annotated[
        Path | None, Argument(help="A TOML file, or a suite of `dendsom list`. Flags override it.")
    ] = None,
    dataset: Annotated[list[str] | None, _names("A name, file or folder. Default: digits.")] = None,
    method: Annotated[
        list[str] | None, _names("A name, a .py file, or all. Default: all but those on request.")
    ] = None,
    scenario: Annotated[
        list[str] | None,
        _names("task, domain or class (default: all three); to cluster, regular, batch or drift."),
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
    tune: Annotated[
        bool | None, Option(help="Search each method's grid on validation data first.")
    ] = None,
    scored_on: Annotated[str | None, Option(help="test, or validation.")] = None,
    plugin: Plugins = None,
    metric: Annotated[list[str] | None, _names("A plugin's metric, to record as well.")] = None,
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
    ignore_column: Annotated[list[str] | None, _names("A column that is no feature.")] = None,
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
        bool, Option("--save-models", help="Keep our learners' models in OUT/models.")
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
        "seeds": seeds and _list_or_value(seeds),
        "budget": budget and _value(budget),
        "test_every": test_every,
        "preset": preset,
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
        "class_order": class_order and _list_or_value(class_order),
    }
    resolved = load_suite(suite, flags, protocol_flags)
    wanted = {"jobs": jobs, "threads": threads, "scheduler": scheduler, "timeout": timeout}
    wanted["save_models"] = save_models
    overrides, resources = _overrides(assignments), Resources.parse(wanted, "option")
    if not run_and_show(resolved, overrides, data_dir, out, resources, dry_run, strict):
        raise typer.Exit(1)


@app.command()
def leaderboard(
    folders: Annotated[list[Path], Argument(help="Folders or files of records.")],
    form: Annotated[str, Option("--format", help="md, csv, json or tex.")] = "md",
) -> None:
    """Print the leaderboard of stored records."""
    from dendsom_avalanche.report.formats import FORMATS
    from dendsom_avalanche.report.tables import make_tables
    from dendsom_avalanche.runner.store import read_records

    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    tables = make_tables(read_records(folders))
    if not tables:
        raise InputError(f"there are no records in {', '.join(map(str, folders))}")
    typer.echo(FORMATS[form](tables).encode(), nl=False)  # UTF-8, whatever the console has.


@app.command()
def publish(
    folders: Annotated[list[Path] | None, Argument(help="Records to add to the page's.")] = None,
    out: Annotated[Path, Option(help="The page's folder.")] = Path("leaderboard"),
    replace: Annotated[
        bool,
        Option("--replace", help="Replace a published row even by a failed run, or fewer seeds."),
    ] = False,
) -> None:
    """Make a leaderboard's page, with figures, from the records that it keeps."""
    from dendsom_avalanche.api import publishing

    typer.echo(f"Wrote {publishing.publish(folders or [], out, replace)}", err=True)


@app.command()
def study(
    sources: Annotated[list[Path], Argument(help="Folders of records, or one summary.csv.gz.")],
    out: Annotated[Path, Option(help="For the summary, the page and its figures.")] = Path("study"),
) -> None:
    """Turn sweeps of the dynamic networks into tables and figures."""
    from dendsom_avalanche.api.publishing import publish_study

    typer.echo(f"Wrote {publish_study(sources, out)}", err=True)


@app.command()
def plot(
    kind: Annotated[
        str,
        Argument(
            help="Of a run: matrix, or with its saved model prototypes, u-matrix or "
            "reconstructions. Of dynamic networks that it trains: topology or rates."
        ),
    ],
    folder: Annotated[Path, Argument(help="The run's output folder.")] = Path("results"),
    dataset: Annotated[str | None, Option(help="For topology and rates: digits.")] = None,
    method: str | None = None,
    scenario: str | None = None,
    seed: Annotated[int, Option(min=0)] = 0,
    key: Annotated[str, Option(help="The start of a run's key, if several match.")] = "",
    image_size: Annotated[int | None, Option(help="As the run had it.")] = None,
    data_dir: DataDir = None,
    out: Annotated[Path | None, Option(help="The picture's file. Default: KIND.png.")] = None,
) -> None:
    """Draw a run's accuracy matrix, or what a map has learnt."""
    from dendsom_avalanche.api import network_plots, run_plots
    from dendsom_avalanche.data.own import ReadOptions
    from dendsom_avalanche.report.drawing import as_bytes
    from dendsom_avalanche.runner.datasets import Datasets

    path, datasets = out or Path(f"{kind}.png"), Datasets(data_dir)
    read_options = ReadOptions(image_size=image_size)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path} must end in .png, .svg or .pdf")
    if kind in network_plots.PLOTS:
        figure = network_plots.PLOTS[kind](
            datasets.load(dataset or "digits", "test", read_options), seed
        )
    elif kind in run_plots.PLOTS:
        choice = run_plots.RunFilter(folder, dataset, method, scenario, seed, key)
        figure = run_plots.PLOTS[kind](run_plots.RunPlotter(choice, datasets, read_options))
    else:
        raise unknown("plot", kind, [*network_plots.PLOTS, *run_plots.PLOTS])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(figure, path.suffix[1:].lower()))
    typer.echo(f"Wrote {path}", err=True)


@app.command("list")
def list_plugins(plugin: Plugins = None, strict: Strict = False) -> None:
    """List the installed methods, networks, datasets, protocols, metrics, suites and the like."""
    from dendsom_avalanche.api.messages import report_broken_plugins
    from dendsom_avalanche.cli.display import show_registry, show_suites
    from dendsom_avalanche.registry import PluginFile, installed, plugin_files
    from dendsom_avalanche.runner.suite import shipped_suites

    with plugin_files([PluginFile.read(path) for path in plugin or []]):
        report_broken_plugins(strict)
        show_registry(installed())
        show_suites(shipped_suites())


@app.command()
def check(
    method: Annotated[str, Argument(help="An installed method, or a .py file.")],
    dataset: Annotated[str, Option(help="Another, if digits do not suit the method.")] = "digits",
    assignments: Assignments = None,
    data_dir: DataDir = None,
) -> None:
    """Check that a method runs, learns, is repeatable, and keeps the benchmark's rules."""
    from dendsom_avalanche.api.checking import findings
    from dendsom_avalanche.runner.datasets import Datasets

    faults = []
    for finding in findings(method, dataset, _overrides(assignments), Datasets(data_dir)):
        typer.echo(finding)
        faults += [finding] if finding.fault else []
    if faults:
        typer.echo(next((f.traceback for f in faults if f.traceback), ""), err=True, nl=False)
        raise typer.Exit(1)


@app.command()
def new_plugin(
    name: Annotated[str, Argument(help="Of the method, and of its folder.")],
    kind: Annotated[
        str, Option(help="classifier, with partial_fit; or gradient, on the baselines' network.")
    ] = "classifier",
) -> None:
    """Write a package with a working method and a test, to make your own."""
    from dendsom_avalanche.cli.scaffold import write_plugin

    folder = write_plugin(name, Path(), kind)
    typer.echo(
        f"Wrote {folder}/. Next:\n\n"
        f'  {shlex.quote(sys.executable)} -m pip install --editable "./{folder}[test]"\n'
        f"  dendsom check {name}\n"
        f"  dendsom run --method {name} --method dendsom"
    )


def _overrides(assignments: list[str] | None) -> dict[str, Any]:
    overrides: dict[str, Any] = {}
    for name, value in map(_assignment, assignments or []):
        if overrides.setdefault(name, value) != value:
            raise InputError(
                f"--set gives {name} both {overrides[name]!r} and {value!r}; to try several "
                f"values, use a grid in a suite file: grid.{name.rpartition('.')[2]} = [...]"
            )
    return overrides


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {text!r}")
    return name.strip(), _value(value.strip())


def _list_or_value(text: str) -> Any:
    """A list needs neither brackets nor quotes."""
    if isinstance(value := _value(text), list) or "," not in text:
        return value
    labels = [label.strip() for label in text.strip("[]").split(",")]
    return [int(label) if re.fullmatch("0|-?[1-9][0-9]*", label) else label for label in labels]


def _value(text: str) -> Any:
    """A value as a suite file would write it, where a plain word needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
