"""Pictures of a table and of a run."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator

from dendsom_avalanche.metrics.continual import accuracy_so_far
from dendsom_avalanche.records import Result
from dendsom_avalanche.report.drawing import PALETTE, literal
from dendsom_avalanche.report.labels import spread_labels
from dendsom_avalanche.report.rows import Row
from dendsom_avalanche.report.tables import Table

_KINDS = {"stores no samples": PALETTE[0], "stores samples": PALETTE[1], "reference": "0.45"}


def draw_table(table: Table) -> Figure:
    figure = Figure(figsize=(13, 5), layout="constrained")
    stream, state, time = figure.subplots(1, 3)
    time.sharey(state)
    rows = [row for row in table.rows if row.means.get("accuracy") is not None]
    _spread_the_top(stream)
    _spread_the_top(state)
    _draw_stream(stream, rows)
    _draw_costs(state, rows, "state_bytes", 1e6)
    _draw_costs(time, [r for r in rows if [r.machine] == table.machines[:1]], "train_seconds", 1)
    if any(_is_task_free(result.accuracy_matrix) for r in rows for result in r.results.values()):
        stream.set(xlabel="scoring point", ylabel="accuracy (%)")
    else:
        stream.set(xlabel="tasks learnt", ylabel="accuracy on the tasks so far (%)")
    state.set(xlabel="state (MB)", ylabel="final accuracy (%)")
    time.set_xlabel("training time (s)" + ", on machine [1]" * (len(table.machines) > 1))
    keys = [
        Line2D([], [], color=c, marker="o", linestyle="", label=kind) for kind, c in _KINDS.items()
    ]
    title = "by rank in the table" if any(row.rank for row in rows) else None
    time.legend(handles=keys, title=title, loc="upper center", **_below(3))
    for panel in (stream, state, time):
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    figure.draw_without_rendering()
    spread_labels(state)
    spread_labels(time)
    return figure


def _spread_the_top(panel: Any) -> None:
    """Errors on a scale that is nearly logarithmic, or the leaders would lie on each other."""
    to_height, to_accuracy = (
        lambda a: -np.log(np.maximum(101 - a, 0.01)),
        lambda h: 101 - np.exp(-h),
    )
    panel.set_yscale("function", functions=(to_height, to_accuracy))
    panel.yaxis.set_major_locator(
        FixedLocator([0, 20, 40, 60, 70, 80, 85, 90, 93, 95, 97, 98, 99, 100])
    )


def _draw_stream(panel: Any, rows: list[Row]) -> None:
    best = [row for row in rows if not row.entry.bound]
    for row, colour in zip(best, PALETTE, strict=False):
        _draw_curve(panel, row, color=colour, marker=".")
    for row, dashes in zip((r for r in rows if r.entry.bound), ("--", ":"), strict=False):
        _draw_curve(panel, row, color=_KINDS["reference"], linestyle=dashes)
    panel.xaxis.get_major_locator().set_params(integer=True)
    panel.legend(loc="upper center", **_below(3))


def _draw_curve(panel: Any, row: Row, **style: Any) -> None:
    curve = np.mean(list(map(_accuracy_so_far, row.results.values())), axis=0)
    label = literal(row.label if len(row.label) < 24 else row.entry.method)
    if len(curve) == 1:  # Joint training.
        panel.axhline(row.lead, label=label, **style)
    else:
        panel.plot(range(1, len(curve) + 1), curve, label=label, **style)


def _accuracy_so_far(result: Result) -> np.ndarray:
    return accuracy_so_far(np.array(result.accuracy_matrix), result.test_sizes)


def _draw_costs(panel: Any, rows: list[Row], cost: str, unit: float) -> None:
    for row in reversed(rows):  # The leaders lie on top.
        if value := row.means.get(cost):
            stores = "stores samples" if row.means.get("stored_samples") else "stores no samples"
            colour = _KINDS["reference" if row.entry.bound else stores]
            place = value / unit, row.lead
            panel.plot(*place, "o", color=colour, markersize=13 if row.rank else 7, mec="white")
            if row.rank:
                panel.text(
                    *place, row.rank, ha="center", va="center_baseline", size=7, c="white", zorder=2
                )
            else:
                name = literal(row.entry.method)
                panel.annotate(
                    name, place, (0, 0), textcoords="offset points", size=7, in_layout=False
                )
    panel.set_xscale("log")
    panel.margins(0.08)
    low, high = panel.get_xlim()
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.xaxis.set_minor_formatter("")


def _is_task_free(matrix: Any) -> bool:
    return len(matrix) > len(matrix[0])


def _below(columns: int) -> dict[str, Any]:
    return {"bbox_to_anchor": (0.5, -0.14), "ncols": columns, "frameon": False, "fontsize": 9}


def draw_matrix(matrix: np.ndarray, title: str) -> Figure:
    """A run's accuracy on each task, after each task."""
    figure = Figure(figsize=(6.4, 5.4), layout="constrained")
    panel = figure.subplots()
    rows, columns = matrix.shape
    extent = 0.5, columns + 0.5, rows + 0.5, 0.5
    image = panel.imshow(matrix, vmin=0, vmax=100, cmap="Blues", extent=extent, aspect="auto")
    figure.colorbar(image, label="accuracy (%)")
    for (row, column), value in np.ndenumerate(matrix) if max(rows, columns) <= 12 else ():
        colour = "white" if value > 60 else "black"
        panel.text(
            column + 1, row + 1, f"{value:.1f}", ha="center", va="center", color=colour, size=9
        )
    for axis in (panel.xaxis, panel.yaxis):
        axis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    if _is_task_free(matrix):
        panel.set(xlabel="all test samples", xticks=[], ylabel="scoring point")
    else:
        panel.set(xlabel="tested on task", ylabel="after learning task")
    panel.set_title(literal(title))
    return figure
