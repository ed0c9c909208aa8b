"""The study's tables and figures, as a Markdown page."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from dendsom_avalanche.report.cells import COLUMNS
from dendsom_avalanche.report.drawing import variant_name
from dendsom_avalanche.report.formats import escape, markdown_table
from dendsom_avalanche.report.study.claims import (
    CLAIMS,
    Improvement,
    compare,
    constant,
    dynamic,
    select_best,
    win_counts,
)
from dendsom_avalanche.report.study.curves import draw_curves
from dendsom_avalanche.report.study.summary import DIRECTION, over_all_seeds

HEADING = "# Dynamic learning rates: results on"

_DRIFT_MEASURES = ["purity", "mse", "mse_early", "mse_current", "mse_earlier"]
_STATIONARY_MEASURES = [name for name in DIRECTION if not name.startswith("mse_")]


def write_page(summary: pd.DataFrame, folder: Path) -> Path:
    counts = f"{len(summary) // 2:,} configurations and {summary['runs'].sum():,} runs"
    blocks = [
        f"{HEADING} {escape(str(summary['dataset'].iloc[0]))}",
        f"Made by `dendsom study` from summary.csv.gz, which covers {counts}. CH is "
        "Calinski-Harabasz, and DB is Davies-Bouldin. A dash is a measure that is not defined.",
    ]
    for regime in ("regular", "batch", "drift"):
        measures = _DRIFT_MEASURES if regime == "drift" else _STATIONARY_MEASURES
        rows = summary[summary["regime"] == regime]
        swept = rows[dynamic(rows) | constant(rows)]
        if len(rows):
            blocks += [f"## {regime.capitalize()} regime", *_comparison(rows, measures)]
        if len(swept):
            draw_curves(swept, measures, folder / f"{regime}.png")
            blocks += [*_claims(swept, measures), *_wins(swept, measures)]
            figure = f"![Means over all seeds]({regime}.png)"
            blocks += ["### Each measure against the gain", figure]
    page = folder / "README.md"
    page.write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    return page


def _comparison(rows: pd.DataFrame, measures: list[str]) -> Iterator[str]:
    unswept = over_all_seeds(rows[rows["law"] == "none"])
    named = [(row["method"], row) for _, row in unswept.iterrows()]
    for _, network in rows.groupby("method"):
        for side in (constant, dynamic):
            if (best := select_best(network[side(network)], "purity")) is not None:
                window = f", window {best['window']}" if best["window"] else ""
                variant = variant_name(best["law"], best["per_unit"]) + window
                named.append((f"{best['method']}, best: {variant}, K {best['gain']:.2g}", best))
    shown = [*measures, "quantization_error"]
    yield "### Comparison"
    yield (
        'Mean and standard deviation. A "best" setting had the highest purity on the even seeds, '
        "and its figures are from the odd ones. Distance is the mean distance to the prototype."
    )
    body = [[name, *(_mean_and_sd(row, m) for m in shown), str(row["runs"])] for name, row in named]
    yield markdown_table([["Method", *_titles(shown), "Runs"], *body], 0)


def _mean_and_sd(row: pd.Series, measure: str) -> str:
    mean, sd = row[measure], row[f"{measure}_sd"]
    return "-" if math.isnan(mean) else f"{COLUMNS[measure][1](mean)} ({round(sd, 9):.2g})"


def _claims(rows: pd.DataFrame, measures: list[str]) -> Iterator[str]:
    for claim, sides in CLAIMS.items():
        improvements = {
            method: [compare(network, sides, measure) for measure in measures]
            for method, network in rows.groupby("method")
        }
        if defined := [cell for row in improvements.values() for cell in row if cell]:
            better, worse = (sum(sign * i.size > i.margin for i in defined) for sign in (1, -1))
            yield f"### {claim}"
            yield (
                "For each measure, each side's best setting on the even seeds is judged on the odd "
                "ones. Positive means that the first is better; ± gives a 95% interval, and ✓ or ✗ "
                f"marks one that excludes 0. Of {len(defined)}: {better} better, {worse} worse."
            )
            body = [[str(method), *map(_interval, row)] for method, row in improvements.items()]
            yield markdown_table([["Network", *_titles(measures)], *body], 0)


def _interval(improvement: Improvement | None) -> str:
    if improvement is None:
        return "-"
    size, margin = improvement
    digits = max(0, 1 - math.floor(math.log10(margin or 1e-3)))
    mark = "" if abs(size) <= margin else " ✓" if size > 0 else " ✗"
    return f"{size:+z.{digits}f} ± {margin:.{digits}f}{mark}"


def _wins(rows: pd.DataFrame, measures: list[str]) -> Iterator[str]:
    measures = [name for name in measures if name != "mean_purity"]
    wins = [win_counts(rows, measure) for measure in measures]
    body = []
    for variant in sorted(set(zip(rows["law"], rows["per_unit"], strict=True))):
        counts = [count[variant] for count in wins]
        body.append([variant_name(*variant), *map(str, [*counts, sum(counts)])])
    yield "### Win counts"
    yield (
        "As the paper counts them: for each network and window, the best mean over all gains and "
        "seeds wins. With many more dynamic settings than constant ones, chance alone favours them."
    )
    yield markdown_table([["Rate", *_titles(measures), "All"], *body], 0)


def _titles(measures: list[str]) -> list[str]:
    return [COLUMNS[measure][0] for measure in measures]
