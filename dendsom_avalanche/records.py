"""What a run leaves behind. docs/records.md describes the format."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

SCORING = 2
"""The present definition of the scores of continual learning."""
MOST_PASSES = 2.1
"""In a budget of one pass: one more, as for a Fisher information, and what loaders repeat."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Setting(_Frozen):
    """A benchmark. Records share a table only if their settings are equal."""

    dataset: str
    fingerprint: str
    scored_on: str
    scenario: str
    protocol: str
    options: dict[str, Any]
    steps: int | None = None
    """The budget: so many steps for each task, or None for one pass."""
    scoring: int = 1
    """The definition of its scores. Under 1, tasks weighed alike and plugins were not masked."""
    scaling: str | None = None
    """For the user's own files: "auto" or "none"."""

    @property
    def identity(self) -> str:
        return _identity(to_json(self))


class Search(_Frozen):
    """How an entry's parameters were chosen."""

    grid: dict[str, list[Any]]
    tried: int | None = None
    """How many of the grid's settings were tried, if not all."""
    seeds: int
    fingerprint: str
    """Of the training samples, as divided for validation."""
    score: float
    """The winner's mean on the validation samples."""


class Entry(_Frozen):
    """A method with all its parameters: one row of a table."""

    method: str
    version: int
    parameters: dict[str, Any]
    changed: list[str]
    """The parameters that differ from the method's defaults."""
    tuned_defaults: list[str] = []
    """The parameters whose defaults a search on this data had chosen."""
    bound: bool
    traits: list[str] = []
    search: Search | None = None
    candidate: bool = False
    """Whether it ran in a search, which records no measure but the first."""

    @property
    def fixed(self) -> dict[str, Any]:
        """The parameters that were changed, and not by a search."""
        searched = self.search.grid if self.search else {}
        return {name: self.parameters[name] for name in self.changed if name not in searched}

    @property
    def identity(self) -> str:
        """A search's runs and a plain one of the same parameters never displace each other."""
        role = bool(self.search), self.candidate
        return _identity(to_json([self.method, self.version, self.parameters, role]))


class Run(_Frozen):
    key: str
    """A hash of everything that decides the result."""
    setting: Setting
    entry: Entry
    seed: int
    planned_seeds: int
    """The row is incomplete until all seeds below this have finished."""
    metrics: list[str]
    device: str
    threads: int
    remarks: list[str] = []
    """How the data was read."""

    @property
    def row_key(self) -> str:
        return self.key.rpartition("-")[0]

    @property
    def cell(self) -> tuple[str, str, int]:
        return self.setting.identity, self.entry.identity, self.seed


class Result(_Frozen):
    scores: dict[str, float | None]
    """The first one ranks the rows. None is a measure that is not defined for this run."""
    costs: dict[str, float | None]
    """None is a cost that is not known."""
    accuracy_matrix: list[list[float]] = []
    test_sizes: list[int] = []
    """The test samples of each task."""
    imbalance: float = 1
    """The test samples of the largest class, over those of the smallest."""
    savable: bool = False
    """Whether `--save-models` can keep what was learnt."""

    @property
    def lead(self) -> float | None:
        return next(iter(self.scores.values()), None)


class Record(_Frozen):
    """A run that ended, with either a result or an error."""

    run: Run
    finished: float
    """Seconds since 1970."""
    result: Result | None = None
    error: str | None = None
    machine: dict[str, Any] = Field(default={}, exclude=True)
    """The first line of its file."""

    @property
    def is_over_budget(self) -> bool:
        passes = self.result and self.result.costs.get("passes")
        return not self.run.setting.steps and (passes or 0) > MOST_PASSES


def newest(records: Iterable[Record]) -> dict[tuple[str, str, int], Record]:
    """The latest record of each seed of each row, but only those of the row's latest code.

    A failure does not displace a result of the same key: that would come out the same again.
    """
    found: dict[tuple[str, str, int], Record] = {}
    code: dict[tuple[str, str], str] = {}
    for record in sorted(records, key=lambda r: r.finished):
        cell = record.run.cell
        code[cell[:2]], before = record.run.row_key, found.get(cell)
        if record.result or not (before and before.result and before.run.key == record.run.key):
            found[cell] = record
    return {cell: record for cell, record in found.items() if record.run.row_key == code[cell[:2]]}


@lru_cache(maxsize=1 << 16)  # A sweep asks for the same few, once for each of its runs.
def _identity(text: bytes) -> str:
    return canonical(json.loads(text))


def canonical(value: Any) -> str:
    """JSON in which equal values are equal text."""
    return json.dumps(value, sort_keys=True)
