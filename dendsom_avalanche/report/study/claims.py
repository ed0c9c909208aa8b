"""Comparisons in which no run both chooses a configuration and judges it."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import pandas as pd
from scipy.special import stdtrit

from dendsom_avalanche.report.statistics import LEVEL
from dendsom_avalanche.report.study.summary import (
    BETTER,
    CHOOSING,
    CONFIGURATION,
    JUDGING,
    over_all_seeds,
)

Side: TypeAlias = Callable[[pd.DataFrame], pd.Series]
"""Picks the configurations among which one side of a comparison chooses."""


def dynamic(rows: pd.DataFrame) -> pd.Series:
    return rows["window"] > 0


def constant(rows: pd.DataFrame) -> pd.Series:
    return rows["law"] == "constant"


CLAIMS: dict[str, tuple[Side, Side]] = {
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


class Gain(NamedTuple):
    """How much better one side is, and half the width of Welch's 95% interval."""

    size: float
    margin: float


def champion(rows: pd.DataFrame, measure: str) -> pd.Series | None:
    """The judging runs of the configuration that did best in the choosing runs."""
    choosing, judging = (
        rows[rows["seeds"] == half].set_index(CONFIGURATION, drop=False)
        for half in (CHOOSING, JUDGING)
    )
    scores = (BETTER[measure] * choosing[measure]).dropna()
    return None if scores.empty else judging.loc[scores.idxmax()]


def compare(rows: pd.DataFrame, sides: tuple[Side, Side], measure: str) -> Gain | None:
    one, other = (champion(rows[side(rows)], measure) for side in sides)
    if one is None or other is None or math.isnan(one[measure] - other[measure]):
        return None
    variances = [(side[f"{measure}_sd"] ** 2 / side["runs"], side["runs"]) for side in (one, other)]
    total = sum(variance for variance, _ in variances)
    freedom = total**2 / sum(v**2 / (runs - 1) for v, runs in variances) if total else 1
    size = BETTER[measure] * (one[measure] - other[measure])
    return Gain(size, stdtrit(freedom, 1 - LEVEL / 2) * math.sqrt(total))


def win_counts(rows: pd.DataFrame, measure: str) -> Counter[tuple[str, bool]]:
    """The paper's count: which (law, per_unit) has the best mean, by network and window."""
    wins: Counter[tuple[str, bool]] = Counter()
    for _, network in over_all_seeds(rows).dropna(subset=measure).groupby("method"):
        for window in network["window"][dynamic(network)].unique():
            rivals = network[constant(network) | (network["window"] == window)]
            best = rivals.loc[(BETTER[measure] * rivals[measure]).idxmax()]
            wins[best["law"], bool(best["per_unit"])] += 1
    return wins
