"""Declares a network with a dynamic learning rate: as a classifier, and as a clusterer."""

import math
from typing import Any, Literal

from dendsom_avalanche.learners.dynamic_learner import DynamicLearner
from dendsom_avalanche.methods.base.quantizer import min_map_side, pmi_strategy, run_options
from dendsom_avalanche.registry import Clusterer, Context, Method, Parameters, Problem

_SHARED: dict[str, Any] = {
    "devices": ("cpu", "cuda"),
    "citation": "Fernández-Rodríguez et al., Integrated Computer-Aided Engineering 30, 2023",
}


class DynamicParameters(Parameters):
    """The parameters of the learning rate. A subclass adds the network's, and `make_learner`."""

    law: Literal["linear", "quadratic", "inverse", "constant", "classic"] = "linear"
    gain: float | None = None
    typical_rate: float = 0.1
    window: int = 50
    per_unit: bool = True
    min_rate: float | None = None
    max_rate: float | None = None
    warm_up: int = 256

    def make_learner(self, problem: Problem, **arguments: Any) -> DynamicLearner:
        """Return the estimator. `arguments` has these parameters, and those of the run."""
        raise NotImplementedError


def default_map_side(problem: Problem) -> int:
    """Return the side of a classifier's map. At 25 it has about as many weights as the MLP."""
    return max(min(25, math.isqrt(problem.training_samples // 5) + 2), min_map_side(problem))


def dynamic_method(**fields: Any) -> Method:
    """Take fields of `Method`. `parameters` is a `DynamicParameters` that has `smoothing`."""
    return Method(
        build=lambda hparams, context: pmi_strategy(
            _build(hparams, context), hparams.smoothing, context
        ),
        grid={"typical_rate": [0.01, 0.03, 0.1, 0.7], "law": ["linear", "quadratic", "inverse"]},
        check=_check,
        needs_boundaries=False,
        buffer=lambda hparams: hparams.warm_up,
        stored_samples=lambda strategy: strategy.classifier.quantizer_.held,
        **_SHARED | fields,
    )


def dynamic_clusterer(**fields: Any) -> Clusterer:
    """Take fields of `Clusterer`. `parameters` is a `DynamicParameters`."""
    return Clusterer(build=_build, check=_check, **_SHARED | fields)


def _learner(hparams: DynamicParameters, problem: Problem, **options: Any) -> DynamicLearner:
    arguments = hparams.model_dump(exclude={"smoothing"})
    return hparams.make_learner(problem, horizon=problem.training_samples, **arguments, **options)


def _check(hparams: DynamicParameters, problem: Problem) -> None:
    _learner(hparams, problem).check_settings(problem.sample_shape)


def _build(hparams: DynamicParameters, context: Context) -> DynamicLearner:
    return _learner(hparams, context, **run_options(context))
