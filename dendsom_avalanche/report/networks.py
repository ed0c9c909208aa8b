"""Pictures of single networks, from plain arrays."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.sparse.csgraph import shortest_path
from sklearn.manifold import smacof

from dendsom_avalanche.report.drawing import line_style, literal


class Topology(NamedTuple):
    joined: np.ndarray
    """(units, units): whether two units are neighbours."""
    wins: np.ndarray
    """(units, classes): how many samples of each class a unit wins."""
    positions: np.ndarray | None


def draw_topologies(networks: Mapping[str, Topology], classes: Sequence[str]) -> Figure:
    """Each unit has the number and the colour of its commonest class. An idle one is white."""
    figure = Figure(figsize=(5 * len(networks), 5.6), layout="constrained")
    colours = colormaps["Set3"](np.arange(len(classes)) % 12)
    panels = figure.subplots(1, len(networks), squeeze=False)[0]
    for panel, (title, (joined, wins, positions)) in zip(panels, networks.items(), strict=True):
        places = _spread_out(joined) if positions is None else positions[:, ::-1] * [1, -1]
        for edge in np.argwhere(np.triu(joined)):
            panel.plot(*places[edge].T, color="0.7", linewidth=0.7, zorder=0)
        for unit in np.flatnonzero(joined.any(axis=0)):
            label, used = wins[unit].argmax(), wins[unit].any()
            circle = {
                "boxstyle": "circle,pad=0.5",
                "facecolor": colours[label] if used else "white",
            }
            panel.text(
                *places[unit], label + 1 if used else " ", ha="center", va="center", bbox=circle
            )
        panel.set_title(title)
        panel.margins(0.08)
        panel.set_axis_off()
    keys = [
        Patch(color=colours[n], label=f"{n + 1} {_plain(name)}") for n, name in enumerate(classes)
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _spread_out(joined: np.ndarray) -> np.ndarray:
    """Places whose distances are near the lengths of paths in the graph."""
    lengths = shortest_path(joined.astype(float), unweighted=True)
    apart = lengths[np.isfinite(lengths)].max() + 1
    return smacof(np.minimum(lengths, apart), n_init=8, random_state=0)[0]


def draw_rates(
    rates: Mapping[tuple[str, bool], np.ndarray], phases: Sequence[tuple[str, int]]
) -> Figure:
    """The rate of each (law, per_unit) along a stream of phases, each a name and a length."""
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    panel = figure.subplots()
    ends = np.cumsum([0, *(length for _, length in phases)])
    starts = np.unique(np.linspace(0, ends[-1], 250, endpoint=False).astype(int))
    for (law, per_unit), values in rates.items():
        means = np.add.reduceat(values, starts, dtype=float) / np.diff(starts, append=ends[-1])
        panel.plot(starts, means, **line_style(law, per_unit))
    for end in ends[1:-1]:
        panel.axvline(end, color="0.8", zorder=0)
    names = [_plain(name).replace(" ", "\n") for name, _ in phases]
    top = panel.secondary_xaxis("top")
    top.set_ticks([(start + end) / 2 for start, end in pairwise(ends)], names, fontsize=8)
    top.tick_params(length=0)
    panel.set(xlabel="samples learnt", ylabel="learning rate (local mean)", xlim=(0, ends[-1]))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _plain(name: str) -> str:
    return literal(name.replace("_", " "))
