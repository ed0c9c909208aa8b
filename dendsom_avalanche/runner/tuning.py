"""Chooses each method's parameters by its scores on validation data."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from dendsom_avalanche.records import Entry, Record, Search, Setting, newest
from dendsom_avalanche.runner.suite import MethodChoice


class Place(NamedTuple):
    """Where a winner is needed: for one of a suite's methods, by its number, on one benchmark."""

    dataset: str
    scenario: str
    choice: int


@dataclass
class Contest:
    """The settings of one method that compete on one validation benchmark."""

    setting: Setting
    choice: MethodChoice
    seeds: int
    candidates: list[tuple[dict[str, Any], Entry]]
    """The values of the parameters, and the row that they make."""


class Winner(NamedTuple):
    method: str
    values: dict[str, Any]
    search: Search


Winners: TypeAlias = dict[Place, Winner]


def choose(contests: dict[Place, Contest], records: Iterable[Record]) -> Winners:
    """The best mean score wins, and of equals the first. A setting with a failed seed cannot.

    One that takes too many passes to be ranked wins only if all do.
    """
    latest, winners = newest(records), {}
    for place, contest in contests.items():
        finishers = []
        for values, entry in contest.candidates:
            row = contest.setting.identity, entry.identity
            found = [latest.get((*row, seed)) for seed in range(contest.seeds)]
            if len(known := [s for s in map(_score, found) if s is not None]) == contest.seeds:
                can_rank = not any(record and record.is_over_budget for record in found)
                finishers.append((can_rank, fmean(known), entry.method, values))
        if finishers:
            _, score, method, values = max(finishers, key=lambda finisher: finisher[:2])
            tried = len(contest.candidates)
            search = Search(
                grid=contest.choice.grid,
                tried=tried if tried < contest.choice.size else None,
                seeds=contest.seeds,
                fingerprint=contest.setting.fingerprint,
                score=score,
            )
            winners[place] = Winner(method, values, search)
    return winners


def _score(record: Record | None) -> float | None:
    return record.result.lead if record and record.result else None
