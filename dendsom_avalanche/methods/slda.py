"""Streaming linear discriminant analysis (Hayes and Kanan, 2020), on the samples as they are."""

import math
from collections.abc import Iterator

from pydantic import Field

from dendsom_avalanche import StreamingLDA
from dendsom_avalanche.methods.base import learner_strategy
from dendsom_avalanche.registry import Context, Method, Parameters, Problem, Unsuitable, hookimpl
from dendsom_avalanche.strategies import LearnerStrategy

MAX_FEATURES = 16_384


class SLDAParameters(Parameters):
    shrinkage: float = Field(default=1e-2, gt=0, le=1)


def check(parameters: SLDAParameters, problem: Problem) -> None:
    if math.prod(problem.sample_shape) > MAX_FEATURES:
        raise Unsuitable(f"its covariance allows at most {MAX_FEATURES:,} values a sample")


def build(parameters: SLDAParameters, context: Context) -> LearnerStrategy:
    classifier = StreamingLDA(shrinkage=parameters.shrinkage, device=context.device)
    return learner_strategy(classifier, context)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield Method(
        name="slda",
        summary="Streaming linear discriminant analysis",
        build=build,
        parameters=SLDAParameters,
        check=check,
        version=2,
        stored_samples=lambda strategy: 0,
        grid={"shrinkage": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7]},
        needs_boundaries=False,
        devices=("cpu", "cuda"),
        citation="Hayes and Kanan, 2020",
        on_request=True,
    )
