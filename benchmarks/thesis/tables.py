"""The thesis's tables, ours beside theirs. Each is a list of rows of cells, the header first."""

import math
from typing import Any

from benchmarks.thesis.findings import DATASETS, REPORTED, Findings
from benchmarks.thesis.reconstruction import name_of
from dendsom_avalanche.report.rows import Row
from dendsom_avalanche.report.tables import SCENARIO_TITLES

Cells = list[list[str]]
_COMPARISON = ["Ours", "Thesis", "Program", "Ours less the nearer"]


def by_digit(ours: Findings, measure: str, decimals: int) -> Cells:
    suffixes = [*(f" {digit}" for digit in range(10)), ""]
    cells = [["", *map(str, range(10)), "Mean"]]
    for learner, reported in REPORTED[measure].items():
        for row in _rebuilders(ours, learner):
            means = [f"{row.means[measure + suffix]:.{decimals}f}" for suffix in suffixes]
            means[-1] += f" ± {row.margins[measure]:.{decimals}f}"
            cells.append([name_of(row.entry), *means])
        cells.append([f"{learner}, thesis", *(f"{value:.{decimals}f}" for value in reported)])
    return cells


def times(ours: Findings) -> Cells:
    [som], cells = _rebuilders(ours, "SOM"), [["", "Seconds", "T", "A", "G"]]

    def rise(row: Row, measure: str) -> float:
        mean, base = (each.means[measure] or math.nan for each in (row, som))
        return 100 * abs(mean - base) / base

    for learner, seconds in REPORTED["seconds"].items():
        for row in _rebuilders(ours, learner):
            time, accuracy = rise(row, "train_seconds"), rise(row, "ann")
            rates = [] if row is som else [time, accuracy, accuracy / time]
            cells.append([name_of(row.entry), f"{row.means['train_seconds']:.2f}", *_rates(rates)])
        cells.append(
            [f"{learner}, thesis", f"{seconds:,}", *_rates(REPORTED["rates"].get(learner))]
        )
    return cells


def joint(ours: Findings) -> Cells:
    return [["Learner", "Data", *_COMPARISON]] + [
        [f"{method}, {metric}", DATASETS[dataset], *_compare(row, reported)]
        for method in ("dendsom", "som")
        for dataset, methods in REPORTED["joint"].items()
        for metric, reported in methods[method].items()
        for row in [ours.row(method, dataset, "joint", metric=metric)]
    ]


def split(ours: Findings) -> Cells:
    return [["Learner", "Benchmark", *_COMPARISON]] + [
        [f"{method}, {metric}", _benchmark(dataset, scenario), *_compare(row, reported)]
        for method in ("dendsom", "som")
        for dataset, scenarios in REPORTED["split"].items()
        for scenario, methods in scenarios.items()
        for metric, reported in methods[method].items()
        for row in [ours.row(method, dataset, scenario, metric=metric)]
    ]


def variants(ours: Findings) -> Cells:
    changes: dict[str, tuple[str, dict[str, Any]]] = {
        "dendsom, with a pseudo-count of 0.01": ("dendsom", {"smoothing": 0.01}),
        "som, euclidean, with a radius of 4": ("som", {"metric": "euclidean", "radius": 4}),
    }
    scenarios = list(REPORTED["split"]["mnist"])
    return [["Split MNIST", *(SCENARIO_TITLES[scenario] for scenario in scenarios)]] + [
        [name, *(_accuracy(ours.row(method, "mnist", each, **values)) for each in scenarios)]
        for name, (method, values) in changes.items()
    ]


def baselines(leaderboard: Findings) -> Cells:
    columns: list[Any] = [("mnist", scenario, 2000) for scenario in REPORTED["split"]["mnist"]]
    columns.append(("cifar10-jpeg", "class", None))

    def cell(method: str, reported: float, dataset: str, scenario: str, steps: int | None) -> str:
        rows = leaderboard.rows(dataset=dataset, protocol="split", scenario=scenario, steps=steps)
        rows = sorted(rows, key=lambda row: row.recency, reverse=True)
        found = [_accuracy(row) for row in rows if row.entry.method == method]
        ours = found[0] if found else "not run"
        return "" if math.isnan(reported) else f"{ours} ({reported:.2f})"

    return [["Method", *(_benchmark(*column[:2]) for column in columns)]] + [
        [method, *(cell(method, x, *column) for x, column in zip(reported, columns, strict=True))]
        for method, reported in REPORTED["baselines"].items()
    ]


def forgetting(ours: Findings) -> Cells:
    cells = [["Learner", "Data", "Ours", "Thesis"]]
    for method, metric in (("dendsom", "cosine"), ("som", "euclidean")):
        for dataset, reported in REPORTED["forgetting"][method].items():
            apart, together = (
                ours.row(method, dataset, scenario, metric=metric).primary_score or math.nan
                for scenario in ("class", "joint")
            )
            rates = (f"{rate:.3f}" for rate in (1 - apart / together, reported))
            cells.append([f"{method}, {metric}", DATASETS[dataset], *rates])
    return cells


def _rebuilders(ours: Findings, learner: str) -> list[Row]:
    rows = [row for row in ours.rows(protocol="reconstruction") if row.entry.method == learner]
    return sorted(rows, key=lambda row: name_of(row.entry))


def _rates(rates: list[float] | None) -> list[str]:
    return [f"{rates[0]:,.0f}%", f"{rates[1]:.0f}%", f"{rates[2]:.2g}"] if rates else [""] * 3


def _compare(row: Row, reported: list[float]) -> list[str]:
    known = [figure for figure in reported if not math.isnan(figure)]
    gap = min(((row.primary_score or 0) - figure for figure in known), key=abs)
    return [_accuracy(row), *(f"{x:.2f}" if x in known else "" for x in reported), f"{gap:+z.2f}"]


def _accuracy(row: Row) -> str:
    return f"{row.primary_score:.2f} ± {row.margins['accuracy']:.2f}"


def _benchmark(dataset: str, scenario: str) -> str:
    return f"{DATASETS[dataset]}, {SCENARIO_TITLES[scenario]}"
