"""The two kinds of experiment: continual learning and clustering.

Planning imports this module, so it must not import torch or the experiments themselves.
"""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

from dendsom_avalanche.records import SCORING, Result
from dendsom_avalanche.registry import installed
from dendsom_avalanche.registry.loading import Catalogue


class ExperimentKind(NamedTuple):
    """Everything that the runner does differently for the two kinds."""

    entry_point: str
    """The function that runs it, as "module:function". It has the signature of `run_each`."""
    catalogue: str
    """The attribute of the registry that holds its methods."""
    metrics: tuple[str, ...]
    """The metrics of the accuracy matrix that it always records. Empty if it has no such matrix."""
    scoring: int
    """The version of the definition of its scores."""
    needs_torch: bool
    takes_budget: bool
    runs_per_gpu_launch: int

    @property
    def methods(self) -> Catalogue[Any]:
        return getattr(installed(), self.catalogue)

    def load(self) -> Callable[..., list[Result]]:
        """Import the function that runs it, and with it the libraries that it needs."""
        return resolve_name(self.entry_point)


CONTINUAL = ExperimentKind(
    entry_point=f"{__package__}.continual:run_each",
    catalogue="methods",
    metrics=(
        "accuracy",
        "balanced_accuracy",
        "average_accuracy",
        "forgetting",
        "backward_transfer",
    ),
    scoring=SCORING,
    needs_torch=True,
    takes_budget=True,
    runs_per_gpu_launch=1,
)
CLUSTERING = ExperimentKind(
    entry_point=f"{__package__}.clustering:run_clustering",
    catalogue="clusterers",
    metrics=(),
    scoring=1,
    needs_torch=False,
    takes_budget=False,
    runs_per_gpu_launch=512,  # A single run is too small to occupy a GPU.
)


def experiment_kind(protocol: str) -> ExperimentKind:
    return CLUSTERING if installed().protocols[protocol].clustering else CONTINUAL
