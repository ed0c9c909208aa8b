"""The commands that list, check and start plugins."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dendsom_avalanche.cli.options import (
    Assignments,
    DataDir,
    Plugins,
    Strict,
    parse_overrides,
)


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
    for finding in findings(method, dataset, parse_overrides(assignments), Datasets(data_dir)):
        typer.echo(finding)
        faults += [finding] if finding.fault else []
    if faults:
        typer.echo(next((f.traceback for f in faults if f.traceback), ""), err=True, nl=False)
        raise typer.Exit(1)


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
