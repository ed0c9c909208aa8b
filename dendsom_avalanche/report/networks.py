"""Figures of a network's topology and learning rate, from plain arrays."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.sparse.csgraph import shortest_path
from sklearn.manifold import smacof

from dendsom_avalanche.report.drawing import escape_mathtext, line_style


class Topology(NamedTuple):
    adjacency: np.ndarray
    """(units, units): whether two units are neighbours."""
    hits: np.ndarray
    """(units, classes): how many samples of each class have the unit as their best match."""
    positions: np.ndarray | None


def draw_topologies(networks: Mapping[str, Topology], classes: Sequence[str]) -> Figure:
    """Label and colour each unit by its majority class. A unit with no samples is white."""
    figure = Figure(figsize=(5 * len(networks), 5.6), layout="constrained")
    colours = colormaps["Set3"](np.arange(len(classes)) % 12)
    axes = figure.subplots(1, len(networks), squeeze=False)[0]
    for ax, (title, (adjacency, hits, positions)) in zip(axes, networks.items(), strict=True):
        points = _graph_layout(adjacency) if positions is None else positions[:, ::-1] * [1, -1]
        for edge in np.argwhere(np.triu(adjacency)):
            ax.plot(*points[edge].T, color="0.7", linewidth=0.7, zorder=0)
        for unit in np.flatnonzero(adjacency.any(axis=0)):
            label, used = hits[unit].argmax(), hits[unit].any()
            text, colour = (label + 1, colours[label]) if used else (" ", "white")
            circle = {"boxstyle": "circle,pad=0.5", "facecolor": colour}
            ax.text(*points[unit], text, ha="center", va="center", bbox=circle)
        ax.set_title(title)
        ax.margins(0.08)
        ax.set_axis_off()
    names = [f"{number} {_display_name(name)}" for number, name in enumerate(classes, 1)]
    handles = [Patch(color=colour, label=name) for colour, name in zip(colours, names, strict=True)]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _graph_layout(adjacency: np.ndarray) -> np.ndarray:
    """Embed the units in the plane by MDS on their shortest-path lengths."""
    lengths = shortest_path(adjacency.astype(float), unweighted=True)
    disconnected = lengths[np.isfinite(lengths)].max() + 1
    return smacof(np.minimum(lengths, disconnected), n_init=8, random_state=0)[0]


def draw_learning_rates(
    rates: Mapping[tuple[str, bool], np.ndarray], phases: Sequence[tuple[str, int]]
) -> Figure:
    """The learning rate of each (law, per_unit) over time. `phases` are (name, samples) pairs."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    ax = figure.subplots()
    ends = np.cumsum([0, *(length for _, length in phases)])
    starts = np.unique(np.linspace(0, ends[-1], 250, endpoint=False).astype(int))
    for (law, per_unit), values in rates.items():
        means = np.add.reduceat(values, starts, dtype=float) / np.diff(starts, append=ends[-1])
        ax.plot(starts, means, **line_style(law, per_unit))
    for end in ends[1:-1]:
        ax.axvline(end, color="0.8", zorder=0)
    names = [_display_name(name).replace(" ", "\n") for name, _ in phases]
    top = ax.secondary_xaxis("top")
    top.set_ticks([(start + end) / 2 for start, end in pairwise(ends)], names, fontsize=8)
    top.tick_params(length=0)
    ax.set(xlabel="samples learnt", ylabel="learning rate (local mean)", xlim=(0, ends[-1]))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _display_name(name: str) -> str:
    return escape_mathtext(name.replace("_", " "))
