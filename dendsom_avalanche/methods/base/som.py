"""Declares SOM, DendSOM or RSOM with the PMI read-out."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import NonNegativeFloat

from dendsom_avalanche.learners.map_learner import WARM_UP, MapLearner
from dendsom_avalanche.methods.base.quantizer import (
    Pair,
    blank_sample,
    default_time_constant,
    pmi_strategy,
    require_images,
    run_options,
)
from dendsom_avalanche.registry import Context, Grid, Method, Parameters, Problem

# The thesis's patch size, stride and critical rate. It gives no critical rate for Fashion-MNIST.
_THESIS = {"mnist": (10, 3, 5e-3), "fashion-mnist": (8, 4, 5e-3), "cifar10": (4, 2, 5e-5)}


class MapParameters(Parameters):
    """The parameters of `SOM`, with `PMIClassifier`'s `smoothing`, and `grey` to drop colour."""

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
    """The parameters of `DendSOM` and `RSOM`."""

    patch_size: Pair
    stride: Pair


def map_method(
    *,
    learner: type[MapLearner],
    parameters: type[MapParameters],
    map_side: Callable[[Problem], int],
    thesis_map_sides: Mapping[str, int],
    **fields: Any,
) -> Method:
    """Declare a method that classifies by the winners of self-organising maps.

    Parameters
    ----------
    learner : SOM, DendSOM, RSOM or a subclass
    parameters : subclass of MapParameters
    map_side : callable
        Gives the default side of a map from the problem.
    thesis_map_sides : dict
        The side on "mnist", "fashion-mnist" and "cifar10", for the preset "thesis".
    **fields
        Other fields of `Method`, such as `name` and `summary`.
    """
    has_patches = issubclass(parameters, PatchParameters)

    def thesis(problem: Problem) -> dict[str, Any]:
        if (dataset := problem.dataset.removesuffix("-jpeg")) not in _THESIS:
            return {}
        patch_size, stride, critical_rate = _THESIS[dataset]
        return {
            "map_shape": thesis_map_sides[dataset],
            "metric": "cosine",
            "learning_rate": 0.95,
            "time_constant": 1000,
            "critical_rate": critical_rate,
            "expansion": 2,
            "grey": problem.sample_shape[0] == 3,
        } | ({"patch_size": patch_size, "stride": stride} if has_patches else {})

    def defaults(problem: Problem) -> dict[str, Any]:
        values = {"map_shape": map_side(problem), "time_constant": default_time_constant(problem)}
        if has_patches:
            side = min(problem.sample_shape[1:], default=1)
            values |= {"patch_size": round(math.sqrt(2 * side)), "stride": max(1, side // 10)}
        return values | thesis(problem)

    def quantizer(hparams: MapParameters, **options: Any) -> MapLearner:
        return learner(**hparams.model_dump(exclude={"smoothing", "grey"}), **options)

    def check(hparams: MapParameters, problem: Problem) -> None:
        if has_patches:
            require_images(problem)
        quantizer(hparams).check_settings(blank_sample(problem, hparams.grey).shape[1:])

    def build(hparams: MapParameters, context: Context) -> Any:
        maps = quantizer(hparams, **run_options(context))
        return pmi_strategy(maps, hparams.smoothing, context, hparams.grey)

    return Method(
        build=build,
        parameters=parameters,
        defaults=defaults,
        presets={"thesis": thesis},
        grid=_grid,
        check=check,
        needs_boundaries=False,
        stored_samples=lambda strategy: strategy.classifier.quantizer_.held,
        buffer=lambda hparams: WARM_UP if hparams.metric == "euclidean" else 0,
        sees_colour=lambda hparams: not hparams.grey,
        devices=("cpu", "cuda"),
        **fields,
    )


def _grid(problem: Problem) -> Grid:
    """Only the schedule: no method's size is searched."""
    constants = [factor * default_time_constant(problem) for factor in (0.25, 0.5, 1, 2)]
    return {"time_constant": constants, "expansion": [2, 2.5, 3]}
