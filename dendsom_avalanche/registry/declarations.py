"""What a plugin can offer. Declarations are light: import torch inside the factories."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from dendsom_avalanche.data import Dataset, Stream
from dendsom_avalanche.data.regimes import REGIMES
from dendsom_avalanche.errors import InputError, unknown

SCENARIOS = ("task", "domain", "class")
BUDGET_BATCH = 128
"""The samples in each step, under a budget of steps."""

Grid = Mapping[str, Sequence[Any]]


class Parameters(BaseModel):
    """Typed settings with defaults. Subclass it with one annotated field for each."""

    # Defaults are validated too, so that 2 and 2.0 are one setting and share a row.
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Validate values, and tell the first fault in one line."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown(f"{owner} parameter", name, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
                raise cause from None
            name = " ".join(map(str, [owner, *fault["loc"][:1]]))
            given = "" if fault["type"] == "missing" else f", not {fault['input']!r}"
            raise InputError(
                f"{name}: {fault['msg'][0].lower()}{fault['msg'][1:]}{given}"
            ) from None


@dataclass(frozen=True, kw_only=True)
class Problem:
    """All that a method may know of a benchmark before it starts."""

    dataset: str
    protocol: str = "split"
    scenario: str
    sample_shape: tuple[int, ...]
    """(channels, height, width), or (features,)."""
    sample_type: str
    """How samples are stored: "uint8" or "float32"."""
    outputs: int
    """The answers are 0 to `outputs - 1`."""
    tasks: int
    training_samples: int
    test_samples: int
    steps: int | None = None
    """The budget: so many steps of `BUDGET_BATCH` samples for each task, or None for one pass."""
    in_unit_range: bool = True
    """Whether all training values, as floats, lie between 0 and 1."""


@dataclass(frozen=True, kw_only=True)
class Context(Problem):
    """A problem, and the circumstances of one run."""

    seed: int
    device: str
    threads: int
    """For code whose results do not depend on it. torch and BLAS are held to one."""


def _no_defaults(_: Any) -> Mapping[str, Any]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    summary: str = ""


@dataclass(frozen=True, kw_only=True)
class Contender(Declaration):
    """What competes in a table. The harness builds it, feeds it, times it and scores it."""

    build: Callable[[Any, Context], Any]
    """Make a fresh one from the parameters. Not timed."""
    version: int = 1
    """Raise it whenever the results change, so that old and new never share a row."""
    parameters: type[Parameters] = Parameters
    defaults: Callable[[Problem], Mapping[str, Any]] = _no_defaults
    """Defaults that depend on the problem. They override those of `parameters`."""
    tuned: Callable[[Problem], Mapping[str, Any]] = _no_defaults
    """Defaults that a search chose on this very data. They override `defaults`, and rows say so."""
    presets: Mapping[str, Callable[[Problem], Mapping[str, Any]]] = field(default_factory=dict)
    """Named settings that a suite can ask for. They override all defaults."""
    grid: Grid | Callable[[Problem], Grid] = field(default_factory=dict)
    """The values worth trying on validation data, or a function that gives them."""
    check: Callable[[Any, Problem], object] | None = None
    """Called before any run. Raise `InputError` for bad parameters, or `Unsuitable` to skip."""
    scenarios: tuple[str, ...]
    devices: tuple[str, ...] = ("cpu",)
    """Add "cuda" if `build` follows `context.device`. Otherwise it runs on the CPU, as recorded."""
    citation: str = ""
    bound: bool = False
    """Whether it is a reference, such as joint training, that stands outside the ranking."""
    on_request: bool = False
    """Whether a suite that names no methods leaves it out."""

    def defaults_for(self, problem: Problem) -> dict[str, Any]:
        return {**self.defaults(problem), **self.tuned(problem)}

    def grid_for(self, problem: Problem) -> Grid:
        return self.grid(problem) if callable(self.grid) else self.grid

    def traits(self, parameters: Any) -> list[str]:
        """What a reader should know before comparing it with others."""
        return []


@dataclass(frozen=True, kw_only=True)
class Method(Contender):
    """A continual-learning method. `build` makes an Avalanche strategy."""

    scenarios: tuple[str, ...] = SCENARIOS
    joint: bool = False
    """Whether it gets all tasks at once."""
    stored_samples: Callable[[Any], int] | None = None
    """Count the samples that a trained strategy keeps outside Avalanche datasets, in any form."""
    buffer: Callable[[Any], int] | None = None
    """From the parameters: the samples that it holds for a while, as for a warm-up, and drops."""
    follows_steps: bool = False
    """Whether `build` follows `context.steps`. Otherwise it runs only in one pass."""
    needs_boundaries: bool = True
    """Whether it must be told where tasks end. If so, task-free streams skip it."""
    rereads: bool = False
    """Whether it reads a task's samples again. Rows also say so if that was measured."""
    sees_colour: bool | Callable[[Any], bool] = True
    """Whether it uses an image's colours, or a function of the parameters that tells."""

    def traits(self, parameters: Any) -> list[str]:
        colour = self.sees_colour(parameters) if callable(self.sees_colour) else self.sees_colour
        held = {"boundaries": self.needs_boundaries, "rereads": self.rereads, "grey": not colour}
        return [trait for trait, holds in held.items() if holds]


@dataclass(frozen=True, kw_only=True)
class Clusterer(Contender):
    """A clustering method. `build` makes an estimator in scikit-learn's style.

    It learns by `partial_fit`, or else by `fit`, from flat rows: a CSR matrix if under a quarter of
    the values are non-zero. It then has `cluster_centers_`, `predict`, or after `fit` `labels_`.
    """

    scenarios: tuple[str, ...] = REGIMES


@dataclass(frozen=True, kw_only=True)
class DatasetSource(Declaration):
    load: Callable[[Path], Dataset]
    """Read the dataset from the data folder, fetching what is missing."""


@dataclass(frozen=True, kw_only=True)
class Protocol(Declaration):
    """A way to cut a dataset into tasks."""

    build: Callable[[Dataset, str, Any, np.random.Generator], Stream]
    """Takes the dataset, the scenario, the parameters and the run's generator."""
    parameters: type[Parameters] = Parameters
    defaults: Callable[[Dataset], Mapping[str, Any]] = _no_defaults
    clustering: bool = False
    """Whether its streams are for clusterers, and not for methods."""
    task_free: bool = False
    """Whether the parts of its streams end at scoring points, which are not the ends of tasks."""
    scenarios: tuple[str, ...] = SCENARIOS


@dataclass(frozen=True, kw_only=True)
class Metric(Declaration):
    compute: Callable[[Any], float | None]
    """Takes the accuracy matrix in percent. None means that it is not defined for this run."""
    takes_evaluation: bool = False
    """Whether `compute` takes an `Evaluation`, which also has the labels and final predictions."""
