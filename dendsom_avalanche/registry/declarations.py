"""What a plugin can declare."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dendsom_avalanche.data import Dataset, Stream
from dendsom_avalanche.data.inputs import Modality
from dendsom_avalanche.data.regimes import REGIMES
from dendsom_avalanche.metrics.continual import Evaluation
from dendsom_avalanche.registry.parameters import Parameters
from dendsom_avalanche.registry.problem import SCENARIOS, Context, Problem
from dendsom_avalanche.registry.tuned import shipped_defaults

if TYPE_CHECKING:
    from torch import nn

type Grid = Mapping[str, Sequence[Any]]
type Defaults = Callable[[Problem], Mapping[str, Any]]


def _no_defaults(_: object) -> Mapping[str, Any]:
    return {}


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    summary: str = ""

    def description(self) -> list[str]:
        """Return its lines in `dendsom list`."""
        return [self.summary]


@dataclass(frozen=True, kw_only=True)
class BaseMethod(Declaration):
    """The fields that `Method` and `Clusterer` share.

    Parameters
    ----------
    name : str
    summary, citation : str, default=""
    build : callable
        Makes a new instance from the parameters and a `Context`. It is not timed.
    version : int, default=1
        Raise it whenever the results change, so that old and new never share a row.
    parameters : subclass of Parameters, default=Parameters
    defaults : callable, optional
        Gives defaults from the `Problem`. They override those of `parameters`.
    tuned : callable, optional
        Gives defaults that a search chose on this dataset. They override `defaults`, and rows
        that keep them are marked.
    presets : dict of str to callable, optional
        Named settings for `--preset`, as functions of the problem. They override all defaults.
    grid : dict or callable, optional
        The values for `--tune` to try, or a function of the problem that gives them.
    variant : callable, optional
        Takes the values that a user has set. If the tuned defaults and the grid do not suit them,
        as with another optimiser, it returns a declaration whose `defaults` and `grid` do.
    check : callable, optional
        Takes the parameters and the problem before any run. It raises `InputError` for bad
        parameters, or `Unsuitable` to skip the problem.
    scenarios : tuple of str
        By default, all.
    devices : tuple of str, default=("cpu",)
        Add "cuda" if `build` follows `context.device`.
    bound : bool, default=False
        Whether it is an unranked reference, such as joint training.
    on_request : bool, default=False
        Whether a suite that names no methods leaves it out.
    """

    build: Callable[[Any, Context], Any]
    version: int = 1
    parameters: type[Parameters] = Parameters
    defaults: Defaults = _no_defaults
    tuned: Defaults = _no_defaults
    presets: Mapping[str, Defaults] = field(default_factory=dict)
    grid: Grid | Callable[[Problem], Grid] = field(default_factory=dict)
    variant: Callable[[Mapping[str, Any]], BaseMethod | None] = lambda _: None
    check: Callable[[Any, Problem], object] | None = None
    scenarios: tuple[str, ...]
    devices: tuple[str, ...] = ("cpu",)
    citation: str = ""
    bound: bool = False
    on_request: bool = False

    def tuned_for(self, problem: Problem) -> dict[str, Any]:
        """Return its own tuned defaults, and for a built-in name those of tuned.json."""
        return {**self.tuned(problem), **shipped_defaults(self.name, problem)}

    def defaults_for(self, problem: Problem) -> dict[str, Any]:
        return {**self.defaults(problem), **self.tuned_for(problem)}

    def grid_for(self, problem: Problem) -> Grid:
        return self.grid(problem) if callable(self.grid) else self.grid

    def within_budget(self, problem: Problem) -> Problem:
        """Return the problem as it is told to this method."""
        return problem

    def traits(self, parameters: Parameters) -> list[str]:
        """Return the notes of its row in a table."""
        return []

    def description(self) -> list[str]:
        source = [f"Source: {self.citation}"] if self.citation else []
        return [self.summary, *_usage(self), *source]


@dataclass(frozen=True, kw_only=True)
class Method(BaseMethod):
    """A continual-learning method, whose `build` makes an Avalanche strategy.

    It also has the fields of `BaseMethod`.

    Parameters
    ----------
    joint : bool, default=False
        Whether it gets all tasks at once.
    stored_samples : callable, optional
        Counts the samples that a trained strategy keeps outside Avalanche's datasets, in any form.
        Without it, or if it gives None, the harness looks for them.
    buffer : callable, optional
        Gives, from the parameters, the samples that it holds for a warm-up and then drops.
    follows_steps, follows_epochs : bool, default=False
        Whether `build` follows `context.steps`, and `context.epochs`. Under a budget that it does
        not follow, it is held to one pass.
    needs_boundaries : bool, default=True
        Whether it must be told where tasks end. If so, task-free streams skip it.
    predicts_anytime : bool, default=True
        Whether its predictions are meaningful during a task. If not, it has no anytime accuracy.
    rereads : bool, default=False
        Whether it reads a task's samples again. Rows also say so if that was measured.
    resumable : bool, default=True
        Whether all its state is in the strategy or the global generators, so that a checkpoint
        gives the same result. If not, a stopped run starts afresh.
    sees_colour : bool or callable, default=True
        Whether it uses an image's colours, or a function of the parameters that tells.
    """

    scenarios: tuple[str, ...] = SCENARIOS
    joint: bool = False
    stored_samples: Callable[[Any], int | None] | None = None
    buffer: Callable[[Any], int] | None = None
    follows_steps: bool = False
    follows_epochs: bool = False
    needs_boundaries: bool = True
    predicts_anytime: bool = True
    rereads: bool = False
    resumable: bool = True
    sees_colour: bool | Callable[[Any], bool] = True

    def within_budget(self, problem: Problem) -> Problem:
        steps = problem.steps if self.follows_steps else None
        return replace(problem, steps=steps, epochs=problem.epochs if self.follows_epochs else None)

    def traits(self, parameters: Parameters) -> list[str]:
        colour = self.sees_colour(parameters) if callable(self.sees_colour) else self.sees_colour
        flags = {"boundaries": self.needs_boundaries, "rereads": self.rereads, "grey": not colour}
        return [trait for trait, applies in flags.items() if applies]

    def description(self) -> list[str]:
        summary, *rest = super().description()
        flags = {
            "Needs task boundaries" if self.needs_boundaries else "Task-free": True,
            "rereads data": self.rereads,
            "on request": self.on_request,
        }
        return [summary, ", ".join(flag for flag, applies in flags.items() if applies), *rest]


@dataclass(frozen=True, kw_only=True)
class Clusterer(BaseMethod):
    """A clustering method, whose `build` makes an estimator in scikit-learn's style.

    It learns by `partial_fit`, or else by `fit`, from flat rows: a CSR matrix if under a quarter of
    the values are non-zero. It then has `cluster_centers_`, `predict`, or after `fit` `labels_`.
    The fields are those of `BaseMethod`.
    """

    scenarios: tuple[str, ...] = REGIMES


@dataclass(frozen=True, kw_only=True)
class Network(Declaration):
    """A backbone for `--set network=NAME`, which every gradient method can train.

    Parameters
    ----------
    name : str
    summary : str, default=""
    build : callable
        Takes the `Problem`, and makes a torch module from a batch of samples to a batch of
        feature vectors. The strategy adds the head.
    needs_images : bool, default=False
        Whether it is skipped on rows of features.
    """

    build: Callable[[Problem], nn.Module]
    needs_images: bool = False


@dataclass(frozen=True, kw_only=True)
class Encoder(Declaration):
    """A frozen encoder for `--features NAME`.

    Parameters
    ----------
    name : str
    summary : str, default=""
    build : callable
        Takes the device, "cpu" or "cuda". Returns a function from a list of samples to an array or
        a tensor of shape (n, features), which is called without gradients.
    modality : {"images", "text"}, default="images"
        The samples are Pillow images in RGB, or strings.
    files : sequence of Path, default=()
        Its weights, and other files that decide its features. Their content is part of a table's
        identity, and of the cache's.
    version : int, default=1
        Raise it if the features change for another reason than its code or its `files`.
    """

    build: Callable[[str], Callable[[list[Any]], Any]]
    modality: Modality = "images"
    files: Sequence[Path] = ()
    version: int = 1


@dataclass(frozen=True, kw_only=True)
class DatasetSource(Declaration):
    """A dataset for `--dataset NAME`.

    Parameters
    ----------
    name : str
    summary : str, default=""
    load : callable
        Takes the data folder, and returns a `Dataset`. It may download what is missing.
    """

    load: Callable[[Path], Dataset]


@dataclass(frozen=True, kw_only=True)
class Protocol(Declaration):
    """A way to divide a dataset into tasks.

    Parameters
    ----------
    name : str
    summary : str, default=""
    build : callable
        Takes the dataset, the scenario, the parameters and a NumPy generator. Returns a `Stream`.
    parameters : subclass of Parameters, default=Parameters
    defaults : callable, optional
        Gives defaults from the dataset.
    clustering : bool, default=False
        Whether its streams are for clusterers.
    task_free : bool, default=False
        Whether the parts of its streams end at scoring points, and not where tasks end.
    scenarios : tuple of str, default=("task", "domain", "class")
    """

    build: Callable[[Dataset, str, Any, np.random.Generator], Stream]
    parameters: type[Parameters] = Parameters
    defaults: Callable[[Dataset], Mapping[str, Any]] = _no_defaults
    clustering: bool = False
    task_free: bool = False
    scenarios: tuple[str, ...] = SCENARIOS

    def description(self) -> list[str]:
        return [self.summary, *_usage(self)]


@dataclass(frozen=True, kw_only=True)
class Metric(Declaration):
    """A score for `--metric NAME`.

    Parameters
    ----------
    name : str
    summary : str, default=""
    compute : callable
        Takes the accuracy matrix in percent. Returns a number, or None if it is not defined.
    takes_evaluation : bool, default=False
        Whether `compute` takes an `Evaluation`, which also has the labels and final predictions.
    """

    compute: Callable[[Any], float | None]
    takes_evaluation: bool = False

    def score(self, evaluation: Evaluation) -> float | None:
        matrix = evaluation.matrix.copy()  # A metric may change it in place.
        value = self.compute(
            replace(evaluation, matrix=matrix) if self.takes_evaluation else matrix
        )
        return None if value is None else float(value)


def _usage(declaration: BaseMethod | Protocol) -> list[str]:
    return [
        f"Scenarios: {', '.join(declaration.scenarios)}",
        f"Parameters: {', '.join(declaration.parameters.model_fields) or '-'}",
    ]
