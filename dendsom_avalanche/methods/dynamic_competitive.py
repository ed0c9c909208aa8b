"""Competitive learning at a rate that follows the error, to classify or to cluster."""

from collections.abc import Iterator
from typing import Any

from pydantic import NonNegativeFloat, PositiveInt

from dendsom_avalanche import DynamicCompetitive
from dendsom_avalanche.methods.base import (
    DynamicParameters,
    default_map_side,
    dynamic_clusterer,
    dynamic_method,
)
from dendsom_avalanche.registry import Clusterer, Method, Problem, hookimpl

NAME, SUMMARY = "dynamic-competitive", "Competitive learning at a rate that follows the error"


class CompetitiveParameters(DynamicParameters):
    n_units: PositiveInt = 25

    def make_learner(self, problem: Problem, **arguments: Any) -> DynamicCompetitive:
        return DynamicCompetitive(**arguments)


class ClassifierParameters(CompetitiveParameters):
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
    yield dynamic_clusterer(name=NAME, summary=SUMMARY, parameters=CompetitiveParameters)
