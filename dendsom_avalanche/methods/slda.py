"""Streaming linear discriminant analysis (Hayes and Kanan, 2020), on the samples as they are."""

import math
from collections.abc import Iterator

from pydantic import Field

from dendsom_avalanche import StreamingLDA
from dendsom_avalanche.methods.base import closed_form_method
from dendsom_avalanche.registry import Method, Parameters, Problem, Unsuitable, hookimpl

MAX_FEATURES = 16_384


class SLDAParameters(Parameters):
    shrinkage: float = Field(default=1e-2, gt=0, le=1)


def check(parameters: SLDAParameters, problem: Problem) -> None:
    if math.prod(problem.sample_shape) > MAX_FEATURES:
        raise Unsuitable(f"its covariance allows at most {MAX_FEATURES:,} values a sample")


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield closed_form_method(
        StreamingLDA,
        name="slda",
        parameters=SLDAParameters,
        summary="Streaming linear discriminant analysis",
        check=check,
        version=2,
        grid={"shrinkage": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7]},
        citation="Hayes and Kanan, 2020",
    )
