"""The three networks with dynamic learning rates: as classifiers, and as clusterers."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveInt

import dendsom_avalanche
from dendsom_avalanche.builtin.read_out import Pair, least_side, pmi_strategy, run_options
from dendsom_avalanche.builtin.tuned import tuned
from dendsom_avalanche.registry import Clusterer, Context, Method, Parameters, Problem, hookimpl

_CITATION = "Fernández-Rodríguez et al., Integrated Computer-Aided Engineering 30, 2023"


class Rates(Parameters):
    law: Literal["linear", "quadratic", "inverse", "constant", "classic"] = "linear"
    gain: float | None = None
    typical_rate: float = 0.1
    window: int = 50
    per_unit: bool = True
    min_rate: float | None = None
    max_rate: float | None = None
    warm_up: int = 256


class Competitive(Rates):
    n_units: PositiveInt = 25


class Grid(Rates):
    map_shape: Pair = (5, 5)


class Gas(Competitive):
    insert_every: int | None = 100
    """None spreads the growth over the whole stream, so that late classes get units too."""
    max_age: int = 50
    split_factor: float = 0.5
    error_decay: float = 0.995
    neighbour_ratio: float = 0.03


class ReadOut(Parameters):
    smoothing: NonNegativeFloat = 0.01


class CompetitiveClassifier(ReadOut, Competitive): ...


class GridClassifier(ReadOut, Grid): ...


class GasClassifier(ReadOut, Gas):
    insert_every: int | None = None


_NETWORKS: dict[str, tuple[str, type[Rates], type[Rates]]] = {
    "dynamic-competitive": ("DynamicCompetitive", Competitive, CompetitiveClassifier),
    "dynamic-som": ("DynamicSOM", Grid, GridClassifier),
    "dynamic-gng": ("DynamicGNG", Gas, GasClassifier),
}
_SUMMARIES = {
    "dynamic-competitive": "Competitive learning at a rate that follows the error",
    "dynamic-som": "A self-organising map at a rate that follows the error",
    "dynamic-gng": "A growing neural gas at a rate that follows the error",
}


def _network(name: str, parameters: Rates, problem: Problem, **options: Any) -> Any:
    learner = getattr(dendsom_avalanche, _NETWORKS[name][0])
    settings = parameters.model_dump(exclude={"smoothing"})
    if isinstance(parameters, Gas) and parameters.insert_every is None:
        settings["insert_every"] = math.ceil(problem.training_samples / parameters.n_units)
    return learner(**settings, horizon=problem.training_samples, **options)


def _check(name: str, parameters: Rates, problem: Problem) -> None:
    _network(name, parameters, problem).check_settings(problem.sample_shape)


def _clusterer(name: str, parameters: Rates, context: Context) -> Any:
    return _network(name, parameters, context, **run_options(context))


def _strategy(name: str, parameters: Any, context: Context) -> Any:
    return pmi_strategy(_clusterer(name, parameters, context), parameters.smoothing, context)


def _classifier_defaults(name: str, problem: Problem) -> dict[str, Any]:
    # 25 x 25 units have about as many weights as the baselines' perceptron.
    side = max(min(25, math.isqrt(problem.training_samples // 5) + 2), least_side(problem))
    return {"map_shape": side} if name == "dynamic-som" else {"n_units": side**2}


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    for name, (_, _, parameters) in _NETWORKS.items():
        yield Method(
            name=name,
            summary=_SUMMARIES[name],
            build=partial(_strategy, name),
            parameters=parameters,
            defaults=partial(_classifier_defaults, name),
            tuned=partial(tuned, name),
            grid={
                "typical_rate": [0.01, 0.03, 0.1, 0.7],
                "law": ["linear", "quadratic", "inverse"],
            },
            check=partial(_check, name),
            needs_boundaries=False,
            buffer=lambda parameters: parameters.warm_up,
            stored_samples=lambda strategy: strategy.classifier.quantizer_.held,
            devices=("cpu", "cuda"),
            citation=_CITATION,
        )


@hookimpl
def dendsom_clusterers() -> Iterator[Clusterer]:
    for name, (_, parameters, _) in _NETWORKS.items():
        yield Clusterer(
            name=name,
            summary=_SUMMARIES[name],
            build=partial(_clusterer, name),
            parameters=parameters,
            check=partial(_check, name),
            devices=("cpu", "cuda"),
            citation=_CITATION,
        )
