"""Plots each clustering metric against the gain K, which scales the learning rate."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dendsom_avalanche.report.cells import COLUMNS
from dendsom_avalanche.report.drawing import line_style
from dendsom_avalanche.report.study.claims import constant, dynamic
from dendsom_avalanche.report.study.summary import DIRECTION, over_all_seeds


def draw_curves(rows: pd.DataFrame, measures: list[str], path: Path) -> None:
    """One subplot for each measure and network of one regime, at the middle window."""
    means = over_all_seeds(rows)
    windows = sorted(means["window"][dynamic(means)].unique()) or [0]
    window = windows[len(windows) // 2]
    networks = means[constant(means) | (means["window"] == window)].groupby("method")
    size = 3.4 * max(len(networks), 2), 1.7 * len(measures) + 1
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(len(measures), len(networks), sharex=True, sharey="row", squeeze=False)
    for column, (method, network) in zip(axes.T, networks, strict=True):
        column[0].set_title(method, parse_math=False)
        column[-1].set(xlabel="gain K", xscale="log")
        for (law, per_unit), line in network.sort_values("gain").groupby(["law", "per_unit"]):
            for ax, measure in zip(column, measures, strict=True):
                ax.plot(line["gain"], line[measure], **line_style(law, per_unit))
    for ax, measure in zip(axes[:, 0], measures, strict=True):
        ax.set_ylabel(f"{COLUMNS[measure][0]} {'↑' if DIRECTION[measure] > 0 else '↓'}")
    figure.suptitle(f"{rows['regime'].iloc[0].capitalize()} regime, window {window}")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=90)
