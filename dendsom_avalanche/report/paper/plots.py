"""Plots for a paper: accuracy along the stream, a measure against a parameter, and confusions."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.metrics.continual import accuracy_so_far
from dendsom_avalanche.report.drawing import PALETTE, escape_mathtext
from dendsom_avalanche.report.paper.measures import Measure, describe_spread, summarize
from dendsom_avalanche.report.paper.selection import Column, Grid, Item, heading
from dendsom_avalanche.report.paper.table import describe_setting, display_labels, is_on_validation
from dendsom_avalanche.report.rows import TUNED_DEFAULTS, format_value

_MARKERS, _DASHES = "os^Dv", ("-", "--", "-.")  # 7, 5 and 3 styles give 105 combinations.
_PANELS_IN_ROW, _MAX_PANELS, _MAX_TICKS = 3, 24, 30


def draw_curves(grid: Grid, spread: str, names: Mapping[str, str]) -> Figure:
    """A panel for each column."""
    figure, axes = _panels(len(grid.columns))
    styles = _styles(grid, names)
    for ax, column in zip(axes, grid.columns, strict=True):
        items = {label: row[column] for label, row in grid.cells.items() if column in row}
        is_task_free = False
        for label, item in items.items():
            results = item.row.results.values() if item.row.means else []
            matrices = [(np.array(r.accuracy_matrix), r.test_sizes) for r in results]
            if not matrices or not matrices[0][0].size:
                continue
            if len(matrices[0][0]) == 1:  # Joint training.
                _draw_level(ax, Measure("accuracy", 1).by_seed(item.row), spread, styles[label])
                continue
            curves = np.array([accuracy_so_far(*each) for each in matrices])
            _draw_line(ax, range(1, curves.shape[1] + 1), curves.T.tolist(), spread, styles[label])
            is_task_free = matrices[0][0].shape[1] == 1
        ax.locator_params("x", integer=True)
        ax.set_xlabel("Scoring point" if is_task_free else "Tasks learnt")
        _set_title(ax, list(items.values()), column)
    return _finish(figure, axes, grid, "Accuracy on the tasks so far (%)", spread)


def draw_sweep(
    grid: Grid, measure: Measure, spread: str, names: Mapping[str, str], log_x: bool
) -> Figure:
    """The grid's last name is on the x axis. A method without that parameter is a level line."""
    parameter, panels = grid.names[-1], defaultdict(list)
    for column in grid.columns:
        panels[tuple(pair for pair in column if pair[0] != parameter)].append(column)
    figure, axes = _panels(len(panels))
    styles = _styles(grid, names)
    for ax, (panel, columns) in zip(axes, panels.items(), strict=True):
        values = [dict(column).get(parameter) for column in columns]
        is_numeric = all(type(value) in (int, float) for value in values)
        positions: list[Any] = values if is_numeric else list(range(len(values)))
        if log_x and not (is_numeric and min(positions) > 0):
            raise InputError(f"--log-x needs values of {parameter} above 0")
        for label, row in grid.cells.items():
            points = [(x, row[c]) for x, c in zip(positions, columns, strict=True) if c in row]
            points = [(x, item) for x, item in points if measure.by_seed(item.row)]
            by_seed = [measure.by_seed(item.row) for _, item in points]
            if points and parameter not in points[0][1].values:
                _draw_level(ax, by_seed[0], spread, styles[label])
            elif points:
                _draw_line(ax, [x for x, _ in points], by_seed, spread, styles[label])
        ax.set(xlabel=escape_mathtext(parameter.replace("_", " ").capitalize()))
        ax.set_xscale("log" if log_x else "linear")
        gaps = np.diff(np.log(positions) if log_x else np.array(positions, float))
        if not is_numeric or gaps.min(initial=np.inf) > gaps.sum() / 12:  # If the labels have room.
            ax.minorticks_off()
            ax.set_xticks(positions, [escape_mathtext(format_value(value)) for value in values])
        items = [row[c] for row in grid.cells.values() for c in columns if c in row]
        _set_title(ax, items, panel)
    unit = " (%)" if "accuracy" in measure.name else ""
    return _finish(figure, axes, grid, measure.title + unit, spread)


def draw_confusion(counts: np.ndarray, classes: Sequence[str], title: str) -> Figure:
    """`counts[i, j]` is how often class i was predicted as j. The last column is for none."""
    figure = Figure(figsize=(5.2, 4.6), layout="constrained")
    ax = figure.subplots()
    shares = 100 * counts[:, :-1] / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, vmin=0, vmax=100, cmap="Blues", interpolation="none")
    figure.colorbar(image, label="Share of the true class (%)", fraction=0.046)
    for (row, column), share in np.ndenumerate(shares) if len(classes) <= 20 else ():
        if share >= 0.5:
            style: dict[str, Any] = {
                "color": "white" if share > 60 else "black",
                "size": 8 if len(classes) <= 12 else 5,
            }
            ax.text(column, row, f"{share:.0f}", ha="center", va="center", **style)
    ticks = range(0, len(classes), math.ceil(len(classes) / _MAX_TICKS))
    labels = [escape_mathtext(classes[t][:24]) for t in ticks]
    size = 9 if len(ticks) <= 15 else 6
    ax.set_xticks(ticks, labels, rotation=90 if max(map(len, labels)) > 2 else 0, size=size)
    ax.set_yticks(ticks, labels, size=size)
    ax.set(xlabel="Predicted class", ylabel="True class")
    ax.set_title(escape_mathtext(textwrap.fill(title, 56)), size=9)
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    if count > _MAX_PANELS:
        raise InputError(f"the plot would have {count} panels; choose some with --where NAME=VALUE")
    across = min(count, _PANELS_IN_ROW)
    down = math.ceil(count / across)
    width = 4.4 if across == 1 else 3.0 * across
    figure = Figure(figsize=(width, 0.2 + 2.8 * down), layout="constrained")
    axes = list(figure.subplots(down, across, sharey=True, squeeze=False).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def _styles(grid: Grid, names: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """A method looks the same in every panel, and differs from the others in grey print too."""
    styles = {}
    labels = zip(grid.cells, display_labels(list(grid.cells), names), strict=True)
    for number, (label, shown) in enumerate(labels):
        shown += TUNED_DEFAULTS * _has_tuned_defaults(grid.cells[label].values())
        styles[label] = {
            "label": escape_mathtext(textwrap.fill(shown, 40)),
            "color": PALETTE[number % len(PALETTE)],
            "marker": _MARKERS[number % len(_MARKERS)],
            "linestyle": _DASHES[number // len(PALETTE) % len(_DASHES)],
        }
    return styles


def _has_tuned_defaults(items: Iterable[Item]) -> bool:
    return any(item.row.entry.tuned_defaults for item in items)


def _draw_line(
    ax: Axes, x: Sequence[float], by_seed: list[list[float]], spread: str, style: dict[str, Any]
) -> None:
    means, spreads = np.array([summarize(values, spread) for values in by_seed], float).T
    ax.plot(x, means, markersize=4, markevery=len(x) // 25 + 1, linewidth=1.4, **style)
    if len(x) == 1:
        ax.errorbar(x, means, np.nan_to_num(spreads), color=style["color"])
    ax.fill_between(x, means - spreads, means + spreads, color=style["color"], alpha=0.18, lw=0)


def _draw_level(ax: Axes, values: list[float], spread: str, style: dict[str, Any]) -> None:
    mean, deviation = summarize(values, spread)
    dashes = 0, (1 + 2 * _MARKERS.index(style["marker"]), 1.5)  # It has no markers to tell it by.
    ax.axhline(mean, color=style["color"], label=style["label"], linestyle=dashes)
    if deviation:
        ax.axhspan(mean - deviation, mean + deviation, color=style["color"], alpha=0.12, lw=0)


def _set_title(ax: Axes, items: list[Item], column: Column) -> None:
    is_alone = len(ax.figure.axes) == 1
    title = describe_setting(items, []) if is_alone else ", ".join(heading(*p) for p in column)
    if not is_alone and is_on_validation(items):
        title += ", validation data"
    ax.set_title(escape_mathtext(textwrap.fill(title, 56 if is_alone else 38)), size=9)


def _finish(figure: Figure, axes: list[Axes], grid: Grid, y_label: str, spread: str) -> Figure:
    handles = {line.get_label(): line for ax in axes for line in ax.get_legend_handles_labels()[0]}
    if not handles:
        raise InputError("no chosen row has all its seeds and that measure, so there is no line")
    for number, ax in enumerate(axes):
        ax.grid(color="0.92")
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
        ax.set_ylabel("" if number % _PANELS_IN_ROW else escape_mathtext(y_label))
    if "%" in y_label:  # A band may reach beyond what an accuracy can be.
        low, high = axes[0].get_ylim()
        axes[0].set_ylim(max(low, -1), min(high, 101))
    items = [item for row in grid.cells.values() for item in row.values()]
    note = describe_spread({item.row.seeds for item in items if item.row.means}, spread)
    note += f". {TUNED_DEFAULTS} Tuned defaults" * _has_tuned_defaults(items)
    widest = max(len(line) for label in handles for line in str(label).splitlines())
    columns = max(1, int(figure.get_figwidth() / (0.6 + 0.07 * widest)))
    lines = sum(str(label).count("\n") + 1 for label in handles) / columns
    figure.set_figheight(figure.get_figheight() + 0.2 * (1 + math.ceil(lines)))
    figure.legend(
        handles=list(handles.values()),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=9,
        title=note,
        title_fontsize=8,
    )
    return figure
