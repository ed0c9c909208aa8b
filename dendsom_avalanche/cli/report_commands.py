"""The commands that make tables, pages and plots from records."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from dendsom_avalanche.cli.options import (
    DataDir,
    parse_values,
    repeated,
)
from dendsom_avalanche.errors import InputError, unknown

_PAPER_PLOTS = "curve", "sweep", "confusion"

Methods = Annotated[list[str] | None, repeated("A method to show. Default: all.")]
Where = Annotated[
    list[str] | None, repeated("Keep runs with this setting or parameter.", "NAME=VALUE[,...]")
]
Renames = Annotated[list[str] | None, repeated("The name to print for a method.", "METHOD=NAME")]
Spread = Annotated[str, Option(help="Over seeds: std, interval (95%) or none.")]


def table(
    folders: Annotated[list[Path] | None, Argument(help="Of records. Default: results.")] = None,
    columns: Annotated[
        list[str] | None, repeated("A setting or parameter, such as dataset or memory.")
    ] = None,
    measure: Annotated[
        list[str] | None, repeated("Such as accuracy (default), forgetting or per-class.")
    ] = None,
    method: Methods = None,
    where: Where = None,
    rename: Renames = None,
    spread: Spread = "std",
    digits: int = 1,
    caption: Annotated[str | None, Option(help="Plain text.")] = None,
    label: Annotated[str, Option(help="For LaTeX.")] = "tab:results",
    form: Annotated[
        str | None, Option("--format", help="tex, md or csv. Default: by --out, or else md.")
    ] = None,
    out: Annotated[Path | None, Option(help="A file. Default: standard output.")] = None,
) -> None:
    """Make one table for a paper: methods as rows, and settings as columns."""
    from dendsom_avalanche.api.paper import paper_table

    text = paper_table(
        folders or "results",
        columns=_split(columns),
        measures=_split(measure),
        methods=method or (),
        where=_where(where),
        rename=_renames(rename),
        spread=spread,
        digits=digits,
        caption=caption,
        label=label,
        format=form or (out.suffix[1:].lower() if out else "md"),
    )
    if out:
        _write(out, text.encode())
    else:
        typer.echo(text.encode(), nl=False)  # UTF-8, whatever the console has.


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


def study(
    sources: Annotated[list[Path], Argument(help="Folders of records, or one summary.csv.gz.")],
    out: Annotated[Path, Option(help="For the summary, the page and its figures.")] = Path("study"),
) -> None:
    """Turn sweeps of the dynamic networks into tables and figures."""
    from dendsom_avalanche.api.publishing import publish_study

    typer.echo(f"Wrote {publish_study(sources, out)}", err=True)


def plot(
    kind: Annotated[
        str,
        Argument(
            help="Over seeds: curve, sweep or confusion. Of a run: matrix, or with its saved model "
            "prototypes, u-matrix or reconstructions. Of dynamic networks that it trains: topology "
            "or rates."
        ),
    ],
    folders: Annotated[
        list[Path] | None, Argument(help="Output folders. Default: results.")
    ] = None,
    dataset: Annotated[str | None, Option(help="For topology and rates: digits.")] = None,
    method: Methods = None,
    scenario: str | None = None,
    where: Where = None,
    parameter: Annotated[str | None, Option(help="For sweep: the x axis, such as memory.")] = None,
    measure: Annotated[str | None, Option(help="For sweep: the y axis. Default: accuracy.")] = None,
    log_x: Annotated[bool, Option("--log-x", help="For sweep: a logarithmic x axis.")] = False,
    rename: Renames = None,
    spread: Spread = "std",
    seed: Annotated[int | None, Option(min=0, help="Of one run. Default: 0.")] = None,
    key: Annotated[str, Option(help="The start of a run's key, if several match.")] = "",
    image_size: Annotated[int | None, Option(help="As the run had it.")] = None,
    data_dir: DataDir = None,
    out: Annotated[Path | None, Option(help="A .pdf, .svg or .png. Default: KIND.png.")] = None,
) -> None:
    """Draw curves, sweeps and confusions for a paper, or what one run has learnt."""
    from dendsom_avalanche.api import network_plots, paper, run_plots
    from dendsom_avalanche.data.own import ReadOptions
    from dendsom_avalanche.report.drawing import as_bytes
    from dendsom_avalanche.runner.datasets import Datasets

    path, datasets, sources = (
        out or Path(f"{kind}.png"),
        Datasets(data_dir),
        folders or [Path("results")],
    )
    read_options = ReadOptions(image_size=image_size)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{path} must end in .png, .svg or .pdf")
    if kind in _PAPER_PLOTS:
        if seed is not None or key:
            raise InputError(f"{kind} draws all seeds; choose with --method and --where")
        if (kind == "sweep") != bool(parameter):
            raise InputError("sweep, and no other plot, needs a --parameter, such as memory")
        named = {"dataset": dataset and Path(dataset).name, "scenario": scenario}
        filters = {name: value for name, value in named.items() if value} | _where(where)
        options: dict[str, Any] = {
            "methods": method or (),
            "where": filters,
            "rename": _renames(rename),
        }
        options |= {} if kind == "confusion" else {"spread": spread}
        options |= {"parameter": parameter, "measure": measure, "log_x": log_x} if parameter else {}
        figure = getattr(paper, f"plot_{kind}")(sources, **options)
    elif kind in network_plots.PLOTS:
        data = datasets.load(dataset or "digits", "test", read_options)
        figure = network_plots.PLOTS[kind](data, seed or 0)
    elif kind in run_plots.PLOTS:
        if where or sources[1:] or (method or [])[1:]:
            raise InputError(f"{kind} draws one run of one folder; choose with --method or --key")
        choice = run_plots.RunFilter(
            sources[0], dataset, method[0] if method else None, scenario, seed or 0, key
        )
        figure = run_plots.PLOTS[kind](run_plots.RunPlotter(choice, datasets, read_options))
    else:
        raise unknown("plot", kind, [*_PAPER_PLOTS, *network_plots.PLOTS, *run_plots.PLOTS])
    _write(path, as_bytes(figure, path.suffix[1:].lower(), 200 if kind in _PAPER_PLOTS else 90))


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    typer.echo(f"Wrote {path}", err=True)


def _split(names: list[str] | None) -> list[str]:
    return [name.strip() for each in names or [] for name in each.split(",")]


def _where(conditions: list[str] | None) -> dict[str, list[Any]]:
    """Values of one name are alternatives."""
    where: dict[str, list[Any]] = {}
    for name, values in (parse_values("--where", text) for text in conditions or []):
        where.setdefault(name, []).extend(values)
    return where


def _renames(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise InputError(f"--rename takes METHOD=NAME, not {pair!r}")
    # A whole label may contain "=" too, within its brackets.
    return dict(re.split(r"=(?![^(]*\))", pair, maxsplit=1) for pair in pairs or [])
