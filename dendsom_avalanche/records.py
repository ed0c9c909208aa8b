"""The records that runs write. docs/records.md describes the format."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

SCORING = 2
"""The current version of the definitions of the continual-learning scores."""
MAX_PASSES = 2.1
"""The most passes allowed in a one-pass budget: a second one, as for EWC's Fisher information, and
the few samples that balanced loaders repeat."""
ONE_PASS = "one pass"
"""The trait of a method that makes one pass under a larger budget."""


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
    """The budget, if it is a number of steps per task."""
    epochs: int | None = None
    """The budget, if it is several epochs per task. With neither, it is one pass."""
    test_every: int | None = None
    """The training samples between tests during a task, if there are such tests."""
    scoring: int = 1
    """See `SCORING`. Version 1 weighted tasks equally and did not mask plugins' predictions."""
    scaling: str | None = None
    """For the user's own files: "auto" or "none"."""
    features: str | None = None
    """The frozen encoder, if the samples are its features. The fingerprint covers its weights."""

    @property
    def data_name(self) -> str:
        """The dataset's name, with its encoder, so that nothing meant for its pixels applies."""
        return f"{self.dataset} on {self.features}" if self.features else self.dataset

    @property
    def identity(self) -> str:
        return _identity(to_json(self))


class Search(_Frozen):
    """How an entry's parameters were chosen."""

    grid: dict[str, list[Any]]
    tried: int | None = None
    """How many of the grid's configurations were tried, if not all."""
    seeds: int
    fingerprint: str
    """The fingerprint of the validation split."""
    score: float
    """The best configuration's mean validation score."""


class Entry(_Frozen):
    """A method with all its parameters: one row of a table."""

    method: str
    version: int
    parameters: dict[str, Any]
    changed: list[str]
    """The parameters that differ from the method's defaults."""
    tuned_defaults: list[str] = []
    """The parameters whose default values were tuned on this dataset."""
    shared: list[str] = []
    """The parameters that its suite set for all gradient methods."""
    bound: bool
    """Whether it is an unranked reference, such as joint training or fine-tuning."""
    traits: list[str] = []
    search: Search | None = None
    candidate: bool = False
    """Whether it is a trial of a search. Trials record only the primary score."""

    @property
    def fixed(self) -> dict[str, Any]:
        """The parameters that were changed, and not by a search."""
        searched = self.search.grid if self.search else {}
        return {name: self.parameters[name] for name in self.changed if name not in searched}

    @property
    def identity(self) -> str:
        """Tuned runs, search trials and plain runs differ even if their parameters are equal."""
        role = bool(self.search), self.candidate
        return _identity(to_json([self.method, self.version, self.parameters, role]))


class Run(_Frozen):
    key: str
    """A hash of everything that decides the result."""
    setting: Setting
    entry: Entry
    seed: int
    planned_seeds: int
    """How many seeds the suite has. The row is incomplete until all have finished."""
    seed_list: list[int] = []
    """The suite's seeds, unless they are those below `planned_seeds`."""
    metrics: list[str]
    metric_keys: dict[str, str] = {}
    """For each metric that the suite added, a digest of its code."""
    device: str
    threads: int
    remarks: list[str] = []
    """How the data was read."""

    @property
    def seeds(self) -> Sequence[int]:
        """All the seeds of its suite."""
        return self.seed_list or range(self.planned_seeds)

    @property
    def allowed_passes(self) -> int | None:
        """The passes over a task that its budget allows for training. None under steps."""
        if ONE_PASS in self.entry.traits:
            return 1
        return None if self.setting.steps else self.setting.epochs or 1

    @property
    def row_key(self) -> str:
        """The key without the seed."""
        return self.key.rpartition("-")[0]

    @property
    def identity(self) -> tuple[str, str, int]:
        """Its (table, row, seed). A later run with the same triple replaces it."""
        return self.setting.identity, self.entry.identity, self.seed


class Result(_Frozen):
    scores: dict[str, float | None]
    """The first is the primary score, which ranks rows. None means undefined for this run."""
    costs: dict[str, float | None]
    """None is a cost that is not known."""
    accuracy_matrix: list[list[float]] = []
    anytime_accuracies: list[list[float]] = []
    """With `test_every`, a row for each test, of the accuracies on the tasks so far."""
    test_sizes: list[int] = []
    """The number of test samples of each task."""
    imbalance: float = 1
    """The ratio of the largest class's test samples to the smallest's."""
    savable: bool = False
    """Whether `--save-models` can save the trained model."""

    @property
    def primary_score(self) -> float | None:
        """The primary score."""
        return next(iter(self.scores.values()), None)


class Record(_Frozen):
    """A run that ended, with either a result or an error."""

    run: Run
    finished: float
    """Seconds since 1970."""
    result: Result | None = None
    error: str | None = None
    machine: dict[str, Any] = Field(default={}, exclude=True)
    """The hardware and library versions, from the first line of its file."""

    @property
    def is_over_budget(self) -> bool:
        passes = self.result and self.result.costs.get("passes")
        allowed = self.run.allowed_passes
        return allowed is not None and (passes or 0) > allowed - 1 + MAX_PASSES


def latest_records(records: Iterable[Record]) -> dict[tuple[str, str, int], Record]:
    """The latest record for each row and seed, among those with the row's latest `row_key`.

    A failure does not replace a result with the same key, since that result is reproducible.
    """
    latest: dict[tuple[str, str, int], Record] = {}
    row_keys: dict[tuple[str, str], str] = {}
    for record in sorted(records, key=lambda r: r.finished):
        cell = record.run.identity
        row_keys[cell[:2]], previous = record.run.row_key, latest.get(cell)
        has_result = previous and previous.result and previous.run.key == record.run.key
        if record.result or not has_result:
            latest[cell] = record
    return {cell: r for cell, r in latest.items() if r.run.row_key == row_keys[cell[:2]]}


@lru_cache(maxsize=1 << 16)  # The runs of a sweep share a few settings and entries.
def _identity(text: bytes) -> str:
    return canonical(json.loads(text))


def canonical(value: Any) -> str:
    """JSON in which equal values are equal text."""
    return json.dumps(value, sort_keys=True)
