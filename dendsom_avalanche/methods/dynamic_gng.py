"""A growing neural gas at a rate that follows the error, to classify or to cluster."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import NonNegativeFloat, PositiveInt

from dendsom_avalanche import DynamicGNG
from dendsom_avalanche.methods.base import (
    DynamicParameters,
    default_map_side,
    dynamic_clusterer,
    dynamic_method,
)
from dendsom_avalanche.registry import Clusterer, Method, Problem, hookimpl

NAME, SUMMARY = "dynamic-gng", "A growing neural gas at a rate that follows the error"


class GNGParameters(DynamicParameters):
    n_units: PositiveInt = 25
    insert_every: int | None = 100
    """None spreads the growth over the whole stream, so that late classes get units too."""
    max_age: int = 50
    split_factor: float = 0.5
    error_decay: float = 0.995
    neighbour_ratio: float = 0.03

    def make_learner(self, problem: Problem, **arguments: Any) -> DynamicGNG:
        if self.insert_every is None:
            arguments["insert_every"] = math.ceil(problem.training_samples / self.n_units)
        return DynamicGNG(**arguments)


class ClassifierParameters(GNGParameters):
    insert_every: int | None = None
    smoothing: NonNegativeFloat = 0.01


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield dynamic_method(
        name=NAME,
        summary=SUMMARY,
        parameters=ClassifierParameters,
        defaults=lambda problem: {"n_units": default_map_side(problem) ** 2},
    )


@hookimpl
def dendsom_clusterers() -> Iterator[Clusterer]:
    yield dynamic_clusterer(name=NAME, summary=SUMMARY, parameters=GNGParameters)
