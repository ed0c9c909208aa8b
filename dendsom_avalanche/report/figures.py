"""Figures of a leaderboard table and of a run's accuracy matrix."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator

from dendsom_avalanche.metrics.continual import accuracy_so_far
from dendsom_avalanche.report.drawing import PALETTE, escape_mathtext
from dendsom_avalanche.report.labels import spread_labels
from dendsom_avalanche.report.rows import Row
from dendsom_avalanche.report.tables import Table

_COLOURS = {"stores no samples": PALETTE[0], "stores samples": PALETTE[1], "reference": "0.45"}
_ACCURACY_TICKS = [0, 20, 40, 60, 70, 80, 85, 90, 93, 95, 97, 98, 99, 100]


def draw_table(table: Table) -> Figure:
    figure = Figure(figsize=(13, 5), layout="constrained")
    stream, state, time = figure.subplots(1, 3)
    time.sharey(state)
    rows = [row for row in table.rows if row.means.get("accuracy") is not None]
    _set_log_error_scale(stream)
    _set_log_error_scale(state)
    _draw_curves(stream, rows)
    _draw_costs(state, rows, "state_bytes", 1e6)
    _draw_costs(time, [r for r in rows if [r.machine] == table.machines[:1]], "train_seconds", 1)
    if any(_is_task_free(result.accuracy_matrix) for r in rows for result in r.results.values()):
        stream.set(xlabel="scoring point", ylabel="accuracy (%)")
    else:
        stream.set(xlabel="tasks learnt", ylabel="accuracy on the tasks so far (%)")
    state.set(xlabel="state (MB)", ylabel="final accuracy (%)")
    time.set_xlabel(f"training time (s){', on machine [1]' if len(table.machines) > 1 else ''}")
    handles = [Line2D([], [], c=c, marker="o", ls="", label=kind) for kind, c in _COLOURS.items()]
    title = "by rank in the table" if any(row.rank for row in rows) else None
    time.legend(handles=handles, title=title, loc="upper center", **_legend_below(3))
    _extend_to_ticks(stream)
    _extend_to_ticks(state)
    for ax in (stream, state, time):
        ax.grid(color="0.92")
        ax.set_axisbelow(True)
    figure.draw_without_rendering()
    spread_labels(state)
    spread_labels(time)
    return figure


def _set_log_error_scale(ax: Axes) -> None:
    """Space accuracies by the logarithm of the error, so that the best ones do not overlap."""
    functions = lambda a: -np.log(np.maximum(101 - a, 0.01)), lambda h: 101 - np.exp(-h)
    ax.set_yscale("function", functions=functions)
    ax.yaxis.set_major_locator(FixedLocator(_ACCURACY_TICKS))


def _extend_to_ticks(ax: Axes) -> None:
    """Show a tick on each side of the accuracies, which may all lie between two ticks."""
    low, high = ax.dataLim.intervaly.round(6)
    below = max((tick for tick in _ACCURACY_TICKS if tick < low), default=0)
    above = min((tick for tick in _ACCURACY_TICKS if tick > high), default=100)
    ax.update_datalim([(0, below), (0, above)], updatex=False)
    ax.autoscale_view()


def _draw_curves(ax: Axes, rows: list[Row]) -> None:
    methods = [row for row in rows if not row.entry.bound]
    for row, colour in zip(methods, PALETTE, strict=False):
        _draw_curve(ax, row, color=colour, marker=".")
    for row, dashes in zip((r for r in rows if r.entry.bound), ("--", ":"), strict=False):
        _draw_curve(ax, row, color=_COLOURS["reference"], linestyle=dashes)
    ax.locator_params("x", integer=True)
    ax.legend(loc="upper center", **_legend_below(3))


def _draw_curve(ax: Axes, row: Row, **style: Any) -> None:
    runs = row.results.values()
    curve = np.mean([accuracy_so_far(np.array(r.accuracy_matrix), r.test_sizes) for r in runs], 0)
    label = escape_mathtext(row.label if len(row.label) < 24 else row.entry.method)
    if len(curve) == 1:  # Joint training.
        ax.axhline(row.primary_score or 0, label=label, **style)
    else:
        ax.plot(range(1, len(curve) + 1), curve, label=label, **style)


def _draw_costs(ax: Axes, rows: list[Row], cost: str, unit: float) -> None:
    for row in reversed(rows):  # The best rows are drawn last, on top.
        if value := row.means.get(cost):
            stores = "stores samples" if row.means.get("stored_samples") else "stores no samples"
            colour = _COLOURS["reference" if row.entry.bound else stores]
            point = value / unit, row.primary_score or 0
            ax.plot(*point, "o", color=colour, markersize=13 if row.rank else 7, mec="white")
            if row.rank:
                rank = str(row.rank)
                ax.text(*point, rank, ha="center", va="center_baseline", size=7, c="w", zorder=2)
            else:
                name = escape_mathtext(row.entry.method)
                ax.annotate(
                    name, point, (0, 0), textcoords="offset points", size=7, in_layout=False
                )
    ax.set_xscale("log")
    ax.margins(0.08)
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")


def _is_task_free(matrix: np.ndarray | list[list[float]]) -> bool:
    return len(matrix) > len(matrix[0])


def _legend_below(columns: int) -> dict[str, Any]:
    return {"bbox_to_anchor": (0.5, -0.14), "ncols": columns, "frameon": False, "fontsize": 9}


def draw_matrix(matrix: np.ndarray, title: str) -> Figure:
    """A run's accuracy on each task, after each task."""
    figure = Figure(figsize=(6.4, 5.4), layout="constrained")
    ax = figure.subplots()
    rows, columns = matrix.shape
    extent = 0.5, columns + 0.5, rows + 0.5, 0.5
    image = ax.imshow(matrix, vmin=0, vmax=100, cmap="Blues", extent=extent, aspect="auto")
    figure.colorbar(image, label="accuracy (%)")
    for (row, column), value in np.ndenumerate(matrix) if max(rows, columns) <= 12 else ():
        colour = "white" if value > 60 else "black"
        ax.text(column + 1, row + 1, f"{value:.1f}", ha="center", va="center", color=colour, size=9)
    ax.locator_params(integer=True, min_n_ticks=1)
    if _is_task_free(matrix):
        ax.set(xlabel="all test samples", xticks=[], ylabel="scoring point")
    else:
        ax.set(xlabel="tested on task", ylabel="after learning task")
    ax.set_title(escape_mathtext(title))
    return figure
