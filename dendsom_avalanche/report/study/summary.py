"""Each configuration's mean and standard deviation, on the selection and evaluation seeds."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.records import Entry, Record, latest_records
from dendsom_avalanche.report.rows import with_details

SWEPT = ["law", "gain", "window", "per_unit"]
CONFIGURATION = ["regime", "method", *SWEPT]
SELECTION, EVALUATION = "even", "odd"

DIRECTION = {
    **dict.fromkeys(["purity", "mean_purity", "calinski_harabasz", "silhouette", "dunn"], 1),
    **dict.fromkeys(["mse", "davies_bouldin", "topographic_error"], -1),
    **dict.fromkeys(["mse_early", "mse_current", "mse_earlier"], -1),
}
"""1 if higher is better, and -1 if lower is better."""

_MIN_SEEDS = 4


def summarise(records: Iterable[Record]) -> pd.DataFrame:
    """Two rows for each configuration: one for its even seeds, and one for its odd ones.

    A method that is not part of a sweep over the gain has its parameters in its name. A measure
    that any run left undefined has no mean.
    """
    rows, measures = [], [*DIRECTION, "quantization_error"]
    settings: dict[str, str] = {}
    datasets = set()
    for (setting, _, seed), record in latest_records(records).items():
        run = record.run
        if run.setting.protocol != "clustering":
            continue
        datasets.add((run.setting.dataset, run.setting.fingerprint))
        if settings.setdefault(run.setting.scenario, setting) != setting or len(datasets) > 1:
            raise InputError("the records mix datasets, or settings of the clustering protocol")
        if record.result:
            half = EVALUATION if seed % 2 else SELECTION
            keys = run.setting.scenario, *_configuration(run.entry), half
            scores = record.result.scores
            rows.append((*keys, seed, run.planned_seeds, *map(scores.get, measures)))
    runs = pd.DataFrame(rows, columns=[*CONFIGURATION, "seeds", "seed", "planned", *measures])
    _check_complete(runs)
    runs = runs.astype(dict.fromkeys(measures, float))
    groups = runs.groupby([*CONFIGURATION, "seeds"], dropna=False)
    means, sds = groups[measures].mean(skipna=False), groups[measures].std(skipna=False)
    summary = pd.concat([groups.size().rename("runs"), means, sds.add_suffix("_sd")], axis=1)
    return summary.reset_index().assign(dataset=datasets.pop()[0])


def _configuration(entry: Entry) -> tuple[str, str, float, int, bool]:
    parameters = entry.parameters
    swept = parameters.get("gain") is not None and parameters.get("law") != "classic"
    named = [name for name in entry.changed if not (swept and name in SWEPT)]
    name = with_details(entry.method, [f"{name}={parameters[name]}" for name in named])
    if not swept:
        return name, "none", np.nan, 0, False
    if parameters["law"] == "constant":
        return name, "constant", parameters["gain"], 0, False
    return name, parameters["law"], parameters["gain"], parameters["window"], parameters["per_unit"]


def _check_complete(runs: pd.DataFrame) -> None:
    if runs.empty:
        raise InputError("there are no finished clustering runs among the records")
    groups = runs.groupby(CONFIGURATION, dropna=False)
    if (groups.size() != groups["seed"].nunique()).any():
        raise InputError("the records mix versions of a method")
    if incomplete := (groups.size() < groups["planned"].max()).sum():
        raise InputError(
            f"{incomplete:,} configurations lack some of their seeds; run the suite again"
        )
    if groups.size().min() < _MIN_SEEDS:
        raise InputError(f"a study needs at least {_MIN_SEEDS} seeds: two to choose, two to judge")


def write_summary(summary: pd.DataFrame, path: Path) -> None:
    rounded = summary.copy()
    sds = [name for name in summary if name.endswith("_sd")]
    rounded[sds] = summary[sds].map(lambda value: float(f"{value:.3g}"))
    compression = {"method": "gzip", "mtime": 0}  # Without a time, equal summaries are equal files.
    rounded.to_csv(path, index=False, float_format="%.6g", compression=compression)


def read_summary(path: Path) -> pd.DataFrame:
    try:
        summary = pd.read_csv(path)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    required = ["dataset", *CONFIGURATION, "seeds", *DIRECTION]
    if missing := [name for name in required if name not in summary]:
        raise InputError(f"{path} is not a study's summary: it has no column {missing[0]!r}")
    return summary


def over_all_seeds(summary: pd.DataFrame) -> pd.DataFrame:
    """One row for each configuration, with its means and standard deviations."""
    even, odd = (
        summary[summary["seeds"] == half].drop(columns="seeds").set_index(CONFIGURATION)
        for half in (SELECTION, EVALUATION)
    )
    pooled = pd.DataFrame({"runs": even["runs"] + odd["runs"]})
    for name in (column.removesuffix("_sd") for column in summary if column.endswith("_sd")):
        mean = (even[name] * even["runs"] + odd[name] * odd["runs"]) / pooled["runs"]
        squares = sum(
            (half["runs"] - 1) * half[f"{name}_sd"] ** 2 + half["runs"] * (half[name] - mean) ** 2
            for half in (even, odd)
        )
        pooled[name], pooled[f"{name}_sd"] = mean, np.sqrt(squares / (pooled["runs"] - 1))
    return pooled.reset_index()
