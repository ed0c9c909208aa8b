"""Selects each method's parameters by their scores on validation data."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

from dendsom_avalanche.records import Entry, Record, Search, Setting, latest_records
from dendsom_avalanche.runner.suite import MethodChoice

SearchKey = tuple[str, str, int]
"""A dataset's name, a scenario, and the index of a method in the suite."""
BestParams = dict[SearchKey, tuple[dict[str, Any], Search]]
"""For each search, the best parameter values and the description that their records get."""


class GridSearch(NamedTuple):
    """The candidate parameters of one method on one validation benchmark."""

    setting: Setting
    choice: MethodChoice
    seeds: int
    candidates: list[tuple[dict[str, Any], Entry]]
    """Each candidate's parameter values, and its row in the tables."""


def select_best(searches: dict[SearchKey, GridSearch], records: Iterable[Record]) -> BestParams:
    """Select the candidate with the highest mean score, or the first of several that tie.

    A candidate with a failed seed is never selected. One that exceeds the budget of passes is
    selected only if all do.
    """
    latest, best = latest_records(records), {}
    for key, (setting, choice, seeds, candidates) in searches.items():
        scored = []
        for values, entry in candidates:
            found = [latest.get((setting.identity, entry.identity, seed)) for seed in range(seeds)]
            scores = [
                r.result.primary_score
                for r in found
                if r and r.result and r.result.primary_score is not None
            ]
            if len(scores) == seeds:
                within_budget = not any(record and record.is_over_budget for record in found)
                scored.append((within_budget, fmean(scores), values))
        if scored:
            _, score, values = max(scored, key=lambda candidate: candidate[:2])
            search = Search(
                grid=choice.grid,
                tried=len(candidates) if len(candidates) < choice.size else None,
                seeds=seeds,
                fingerprint=setting.fingerprint,
                score=score,
            )
            best[key] = values, search
    return best
