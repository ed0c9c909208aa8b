"""DendSOM, SOM and RSOM with the PMI read-out."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

from pydantic import NonNegativeFloat

import dendsom_avalanche
from dendsom_avalanche.builtin.read_out import (
    Pair,
    blank_sample,
    least_side,
    pmi_strategy,
    require_images,
    run_options,
    usual_time_constant,
)
from dendsom_avalanche.builtin.tuned import tuned
from dendsom_avalanche.registry import Context, Method, Parameters, Problem, hookimpl

# Patch, stride, side of each small map, side of the whole-image map, critical rate.
_THESIS = {
    "mnist": (10, 3, 8, 21, 5e-3),
    "fashion-mnist": (8, 4, 10, 18, 5e-3),  # The thesis gives no critical rate here.
    "cifar10": (4, 2, 12, 29, 5e-5),
    "cifar10-jpeg": (4, 2, 12, 29, 5e-5),
}


class MapParameters(Parameters):
    map_shape: Pair
    metric: Literal["cosine", "euclidean"] = "cosine"
    learning_rate: float = 0.95
    radius: float | None = None
    time_constant: float = 1000
    critical_rate: float = 0.005
    expansion: float = 2
    smoothing: NonNegativeFloat = 0.01
    grey: bool = False


class PatchParameters(MapParameters):
    patch_size: Pair
    stride: Pair


def _thesis(learner: str, problem: Problem) -> dict[str, Any]:
    if problem.dataset not in _THESIS:
        return {}
    patch, stride, small_map, whole_map, critical_rate = _THESIS[problem.dataset]
    # The thesis never classifies with RSOM. Here it gets DendSOM's fields and the SOM's map.
    return {
        "map_shape": small_map if learner == "DendSOM" else whole_map,
        "metric": "cosine",
        "learning_rate": 0.95,
        "time_constant": 1000,
        "critical_rate": critical_rate,
        "expansion": 2,
        "grey": problem.sample_shape[0] == 3,
    } | ({} if learner == "SOM" else {"patch_size": patch, "stride": stride})


def _defaults(learner: str, problem: Problem) -> dict[str, Any]:
    side = min(problem.sample_shape[1:], default=1)
    whole_map = max(min(21, math.isqrt(problem.training_samples // 15) + 2), least_side(problem))
    derived = {
        "map_shape": {"DendSOM": 8, "SOM": whole_map, "RSOM": 21}[learner],
        "time_constant": usual_time_constant(problem),
    }
    if learner != "SOM":
        derived |= {"patch_size": round(math.sqrt(2 * side)), "stride": max(1, side // 10)}
    return derived | _thesis(learner, problem)


def _grid(problem: Problem) -> dict[str, list[float]]:
    """The schedule alone: no method's size is searched."""
    constants = [factor * usual_time_constant(problem) for factor in (0.25, 0.5, 1, 2)]
    return {"time_constant": constants, "expansion": [2, 2.5, 3]}


def _quantizer(learner: str, parameters: MapParameters, **options: Any) -> Any:
    settings = parameters.model_dump(exclude={"smoothing", "grey"})
    return getattr(dendsom_avalanche, learner)(**settings, **options)


def _check(learner: str, parameters: MapParameters, problem: Problem) -> None:
    _quantizer(learner, parameters).check_settings(blank_sample(problem, parameters.grey).shape[1:])


def _check_images(learner: str, parameters: MapParameters, problem: Problem) -> None:
    require_images(problem)
    _check(learner, parameters, problem)


def _build(learner: str, parameters: MapParameters, context: Context) -> Any:
    quantizer = _quantizer(learner, parameters, **run_options(context))
    return pmi_strategy(quantizer, parameters.smoothing, context, parameters.grey)


def _buffer(parameters: MapParameters) -> int:
    from dendsom_avalanche.learners.map_learner import WARM_UP

    return WARM_UP if parameters.metric == "euclidean" else 0


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    for learner, summary in (
        ("DendSOM", "One small map for each receptive field"),
        ("SOM", "One map over the whole image"),
        ("RSOM", "One map shared by all receptive fields"),
    ):
        yield Method(
            name=learner.lower(),
            summary=summary,
            build=partial(_build, learner),
            parameters=MapParameters if learner == "SOM" else PatchParameters,
            defaults=partial(_defaults, learner),
            tuned=partial(tuned, learner.lower()),
            presets={"thesis": partial(_thesis, learner)},
            grid=_grid,
            needs_boundaries=False,
            stored_samples=lambda strategy: strategy.classifier.quantizer_.held,
            buffer=_buffer,
            sees_colour=lambda parameters: not parameters.grey,
            check=partial(_check if learner == "SOM" else _check_images, learner),
            devices=("cpu", "cuda"),
            citation="Pinitas, Dendritic Application to Machine Learning",
        )
