"""A self-organising map at a rate that follows the error, to classify or to cluster."""

from collections.abc import Iterator
from typing import Any

from pydantic import NonNegativeFloat

from dendsom_avalanche import DynamicSOM
from dendsom_avalanche.methods.base import (
    DynamicParameters,
    Pair,
    default_map_side,
    dynamic_clusterer,
    dynamic_method,
)
from dendsom_avalanche.registry import Clusterer, Method, Problem, hookimpl

NAME, SUMMARY = "dynamic-som", "A self-organising map at a rate that follows the error"


class SOMParameters(DynamicParameters):
    map_shape: Pair = (5, 5)

    def make_learner(self, problem: Problem, **arguments: Any) -> DynamicSOM:
        return DynamicSOM(**arguments)


class ClassifierParameters(SOMParameters):
    smoothing: NonNegativeFloat = 0.01


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield dynamic_method(
        name=NAME,
        summary=SUMMARY,
        parameters=ClassifierParameters,
        defaults=lambda problem: {"map_shape": default_map_side(problem)},
    )


@hookimpl
def dendsom_clusterers() -> Iterator[Clusterer]:
    yield dynamic_clusterer(name=NAME, summary=SUMMARY, parameters=SOMParameters)
