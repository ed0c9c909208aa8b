"""Comparisons that select a configuration on some seeds and evaluate it on the others."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
from scipy.special import stdtrit

from dendsom_avalanche.report.statistics import ALPHA
from dendsom_avalanche.report.study.summary import (
    CONFIGURATION,
    DIRECTION,
    EVALUATION,
    SELECTION,
    over_all_seeds,
)

type Selector = Callable[[pd.DataFrame], pd.Series]
"""Returns the mask of the configurations on one side of a comparison."""


def dynamic(rows: pd.DataFrame) -> pd.Series:
    return rows["window"] > 0


def constant(rows: pd.DataFrame) -> pd.Series:
    return rows["law"] == "constant"


CLAIMS: dict[str, tuple[Selector, Selector]] = {
    "A dynamic rate against a constant one": (dynamic, constant),
    "A window for each unit against a shared one": (
        lambda rows: dynamic(rows) & rows["per_unit"],
        lambda rows: dynamic(rows) & ~rows["per_unit"],
    ),
    "The longest window against the shortest": (
        lambda rows: dynamic(rows) & (rows["window"] == rows["window"].max()),
        lambda rows: (
            (rows["window"] == rows["window"][dynamic(rows)].min())
            & (rows["window"] < rows["window"].max())
        ),
    ),
}


class Improvement(NamedTuple):
    """How much better one side is, and half the width of Welch's 95% interval."""

    size: float
    margin: float


def select_best(rows: pd.DataFrame, measure: str) -> pd.Series | None:
    """Select the best configuration on the even seeds, and return its row for the odd ones."""
    selection, evaluation = (
        rows[rows["seeds"] == half].set_index(CONFIGURATION, drop=False)
        for half in (SELECTION, EVALUATION)
    )
    scores = (DIRECTION[measure] * selection[measure]).dropna()
    return None if scores.empty else evaluation.loc[scores.idxmax()]


def compare(
    rows: pd.DataFrame, sides: tuple[Selector, Selector], measure: str
) -> Improvement | None:
    one, other = (select_best(rows[side(rows)], measure) for side in sides)
    if one is None or other is None or math.isnan(one[measure] - other[measure]):
        return None
    variances = [(side[f"{measure}_sd"] ** 2 / side["runs"], side["runs"]) for side in (one, other)]
    total = sum(variance for variance, _ in variances)
    degrees_of_freedom = total**2 / sum(v**2 / (runs - 1) for v, runs in variances) if total else 1
    size = DIRECTION[measure] * (one[measure] - other[measure])
    return Improvement(size, stdtrit(degrees_of_freedom, 1 - ALPHA / 2) * math.sqrt(total))


def win_counts(rows: pd.DataFrame, measure: str) -> Counter[tuple[str, bool]]:
    """The paper's count: which (law, per_unit) has the best mean, by network and window."""
    wins: Counter[tuple[str, bool]] = Counter()
    for _, network in over_all_seeds(rows).dropna(subset=measure).groupby("method"):
        for window in network["window"][dynamic(network)].unique():
            candidates = network[constant(network) | (network["window"] == window)]
            best = candidates.loc[(DIRECTION[measure] * candidates[measure]).idxmax()]
            wins[best["law"], bool(best["per_unit"])] += 1
    return wins
