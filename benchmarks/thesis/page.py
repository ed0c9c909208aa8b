"""Makes docs/thesis from its records, the leaderboard's, and page.md."""

from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import typer
from matplotlib.figure import Figure

from benchmarks.thesis import tables
from benchmarks.thesis.findings import DATASETS, REPORTED, Findings
from dendsom_avalanche.report.formats import markdown_table
from dendsom_avalanche.report.rows import Row
from dendsom_avalanche.runner.store import read_records

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "docs" / "thesis"

_BOTH = [("dendsom", "mnist"), ("dendsom", "cifar10-jpeg")]
_STUDIES = {
    "learning_rate": ("first rate, alpha0", "joint", _BOTH[:1]),
    "patch_size": ("side of a patch", "joint", _BOTH[:1]),
    "map_shape": ("side of a map", "joint", [("dendsom", "mnist"), ("som", "mnist")]),
    "critical_rate": ("critical rate, alpha_crit", "class", _BOTH),
    "expansion": ("expansion, r_exp", "class", _BOTH),
}


def text(ours: Findings, leaderboard: Findings) -> str:
    return Template(Path(__file__).with_suffix(".md").read_text("utf-8")).substitute(
        error=markdown_table(tables.by_digit(ours, "error", 2), 0),
        ann=markdown_table(tables.by_digit(ours, "ann", 1), 0),
        times=markdown_table(tables.times(ours), 0),
        joint=markdown_table(tables.joint(ours), 0, 1),
        split=markdown_table(tables.split(ours), 0, 1),
        variants=markdown_table(tables.variants(ours), 0),
        baselines=markdown_table(tables.baselines(leaderboard), 0),
        forgetting=markdown_table(tables.forgetting(ours), 0, 1),
    )


def draw_studies(ours: Findings) -> Figure:
    figure = Figure(figsize=(12, 7), layout="constrained")
    panels = figure.subplot_mosaic("AABBCC;DDDEEE").values()
    for panel, (name, (label, scenario, lines)) in zip(panels, _STUDIES.items(), strict=True):
        for method, dataset in lines:
            rows = ours.sweep(name, method, dataset, scenario)
            _draw_line(panel, name, rows, f"{method}, {DATASETS[dataset]}")
        if name == "map_shape":
            rows = ours.sweep(name, "dendsom", "mnist", scenario, smoothing=0.01)
            _draw_line(panel, name, rows, "dendsom with a pseudo-count")
        if logged := REPORTED["schedule"].get(name):
            panel.plot(*zip(*logged, strict=True), "kx", label="the authors' program, MNIST")
        title = "All classes at once" if scenario == "joint" else "Class-IL"
        scale = "log" if name == "critical_rate" else "linear"
        panel.set(xlabel=label, ylabel="accuracy (%)", title=title, xscale=scale)
        panel.grid(color="0.92")
        panel.legend(frameon=False, loc="lower left" if scenario == "class" else "lower center")
    return figure


def _draw_line(panel: Any, parameter: str, rows: list[Row], label: str) -> None:
    values = [np.ravel(row.entry.parameters[parameter])[0] for row in rows]
    means, margins = [row.primary_score for row in rows], [row.margins["accuracy"] for row in rows]
    panel.errorbar(values, means, margins, marker=".", label=label)


def findings() -> tuple[Findings, Findings]:
    """The thesis's runs, and the leaderboard's."""
    ours, leaderboard = (read_records([f / "records"]) for f in (FOLDER, ROOT / "leaderboard"))
    return Findings(ours), Findings(leaderboard)


def main() -> None:
    ours, leaderboard = findings()
    (FOLDER / "README.md").write_text(text(ours, leaderboard), "utf-8")
    draw_studies(ours).savefig(FOLDER / "studies.png", dpi=90)


if __name__ == "__main__":
    typer.run(main)
