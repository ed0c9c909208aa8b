"""A paper's tables and plots, from the records in output folders. Nothing here trains."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dendsom_avalanche.api.predictions import RunFolders
from dendsom_avalanche.errors import InputError, unknown
from dendsom_avalanche.report.paper.formats import FORMATS
from dendsom_avalanche.report.paper.measures import Measure, check_spread
from dendsom_avalanche.report.paper.selection import Item, arrange, select
from dendsom_avalanche.report.paper.table import (
    Quantity,
    describe_setting,
    display_labels,
    make_table,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

type Folders = Path | str | Sequence[Path | str]
type Names = str | Sequence[str]

PER_CLASS = "per-class"


def paper_table(
    folders: Folders = "results",
    *,
    columns: Names = (),
    measures: Names = (),
    methods: Names = (),
    where: Mapping[str, Any] | None = None,
    rename: Mapping[str, str] | None = None,
    spread: str = "std",
    digits: int = 1,
    caption: str | None = None,
    label: str = "tab:results",
    format: str = "tex",
) -> str:
    """Return one table, with methods as rows and settings as columns, as `dendsom table` prints it.

    Parameters
    ----------
    folders : path or sequence of paths, default="results"
        Output folders, or files of records.
    columns : str or sequence of str, optional
        Settings or parameters, such as "dataset" and "memory", from the top heading down. Whatever
        else keeps rows from being comparable is added below them.
    measures : str or sequence of str, optional
        By default, accuracy. "per-class" gives a column for each class. A plugin's metric has a
        best value only if ":max" or ":min" follows its name.
    methods : str or sequence of str, optional
        The rows, in order. By default, all.
    where : mapping of str to object, optional
        Keeps the runs that have these settings or parameters. A list allows any of its values.
    rename : mapping of str to str, optional
        The names to print for methods, or for whole labels.
    spread : {"std", "interval", "none"}, default="std"
        The standard deviation over seeds, or half of Student's 95% interval.
    digits : int, default=1
    caption : str, optional
        Plain text. A note on the seeds and the marks follows it.
    label : str, default="tab:results"
        For LaTeX's `\\\\ref`.
    format : {"tex", "md", "csv"}, default="tex"

    Returns
    -------
    str
    """
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if not re.fullmatch(r"[A-Za-z0-9:._-]+", label):
        raise InputError(f"a label has letters, digits and any of :._- and {label!r} has more")
    if digits not in range(10):
        raise InputError(f"digits must be from 0 to 9, not {digits}")
    runs, items = _select(folders, methods, where, spread)
    quantities = [
        q for text in _listed(measures) or [_primary(items)] for q in _quantities(text, items, runs)
    ]
    table = make_table(
        arrange(items, _listed(columns)),
        quantities,
        spread=spread,
        digits=digits,
        caption=caption,
        label=label,
        names=rename or {},
    )
    return FORMATS[format](table)


def plot_curve(
    folders: Folders = "results",
    *,
    methods: Names = (),
    where: Mapping[str, Any] | None = None,
    rename: Mapping[str, str] | None = None,
    spread: str = "std",
) -> Figure:
    """Plot the accuracy on the tasks so far after each task, with a panel for each setting.

    Parameters
    ----------
    folders, methods, where, rename, spread
        As in `paper_table`. The spread is drawn as a band.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from dendsom_avalanche.report.paper.plots import draw_curves

    return draw_curves(arrange(_select(folders, methods, where, spread)[1]), spread, rename or {})


def plot_sweep(
    folders: Folders = "results",
    *,
    parameter: str,
    measure: str | None = None,
    methods: Names = (),
    where: Mapping[str, Any] | None = None,
    rename: Mapping[str, str] | None = None,
    spread: str = "std",
    log_x: bool = False,
) -> Figure:
    """Plot a measure against one parameter or setting, with a line for each method.

    Parameters
    ----------
    parameter : str
        Such as "memory" or "tasks". A method that lacks it is drawn as a level line.
    measure : str, optional
        By default, accuracy.
    log_x : bool, default=False
    folders, methods, where, rename, spread
        As in `paper_table`. `where={"scored_on": "validation"}` shows the trials of a search.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from dendsom_avalanche.report.paper.plots import draw_sweep

    items = _select(folders, methods, where, spread)[1]
    chosen = Measure.parse(measure or _primary(items), items)
    return draw_sweep(arrange(items, along=parameter), chosen, spread, rename or {}, log_x)


def plot_confusion(
    folders: Folders = "results",
    *,
    methods: Names = (),
    where: Mapping[str, Any] | None = None,
    rename: Mapping[str, str] | None = None,
) -> Figure:
    """Plot one row's final confusion matrix, summed over its seeds.

    Parameters
    ----------
    folders, methods, where, rename
        As in `paper_table`. They must leave one method in one setting.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from dendsom_avalanche.report.paper.plots import draw_confusion

    runs, label, item = _only_row(folders, methods, where)
    counts, classes = runs.confusion(item)
    method = item.row.entry.method  # The names may be those of a whole table.
    [name] = display_labels(
        [label], {k: v for k, v in (rename or {}).items() if k in (label, method)}
    )
    return draw_confusion(counts, classes, f"{name}: {describe_setting([item], [])}")


def load_predictions(
    folders: Folders = "results", *, methods: Names = (), where: Mapping[str, Any] | None = None
) -> pd.DataFrame:
    """Return one row's final predictions, with a line for each seed and test sample.

    Parameters
    ----------
    folders, methods, where
        As in `paper_table`. They must leave one method in one setting.

    Returns
    -------
    pandas.DataFrame
        With the columns `seed`, `task` (from 1), `label` and `prediction`. The last two are
        categorical, with the classes' names as text. Within a task, samples keep the data's order.
    """
    import pandas as pd

    runs, _, item = _only_row(folders, methods, where)
    frames = []
    for seed, (labels, predictions, classes) in runs.predictions(item).items():
        tasks = np.repeat(np.arange(len(labels)) + 1, list(map(len, labels)))
        named = [
            pd.Categorical.from_codes(np.concatenate(y), classes) for y in (labels, predictions)
        ]
        frames.append(
            pd.DataFrame({"seed": seed, "task": tasks, "label": named[0], "prediction": named[1]})
        )
    return pd.concat(frames, ignore_index=True)


def _listed(names: Any) -> list[Any]:
    return [names] if isinstance(names, str | os.PathLike) else list(names)


def _select(
    folders: Folders, methods: Names, where: Mapping[str, Any] | None, spread: str = "std"
) -> tuple[RunFolders, list[Item]]:
    check_spread(spread)
    runs = RunFolders([Path(folder).expanduser() for folder in _listed(folders)])
    return runs, select(runs.records, _listed(methods), where)


def _only_row(
    folders: Folders, methods: Names, where: Mapping[str, Any] | None
) -> tuple[RunFolders, str, Item]:
    runs, items = _select(folders, methods, where)
    grid = arrange(items)
    if len(grid.cells) > 1:
        listed = ", ".join(list(grid.cells)[:10])
        raise InputError(f"choose one of {listed}, with --method or --where NAME=VALUE")
    if len(grid.columns) > 1:
        example = " ".join(f"--where {name}={value}" for name, value in grid.columns[0])
        raise InputError(f"{len(grid.columns)} settings match; choose one, as with {example}")
    [(label, row)] = grid.cells.items()
    return runs, label, row[grid.columns[0]]


def _primary(items: list[Item]) -> str:
    return next((name for item in items for name in item.row.means), "accuracy")


def _quantities(text: str, items: list[Item], runs: RunFolders) -> list[Quantity]:
    if text.replace("_", "-") != PER_CLASS:
        measure = Measure.parse(text, items)
        is_count = measure.name.endswith("_samples")
        is_cost = is_count or measure.name in ("state_bytes", "passes")
        title, sign = measure.title, measure.sign
        return [Quantity(title, sign, lambda item: measure.by_seed(item.row), is_count, is_cost)]
    accuracies = cache(runs.class_accuracies)

    def of_class(name: str, item: Item) -> list[float]:
        return accuracies(item).get(name, [])

    classes = dict.fromkeys(name for item in items for name in accuracies(item))
    return [
        Quantity(name, 1, partial(of_class, name), group="Accuracy of each class")
        for name in classes
    ]
