"""Kernel linear discriminant analysis, KLDA (Momeni, Mazumder and Liu, 2025)."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field, PositiveFloat

from dendsom_avalanche import KLDA
from dendsom_avalanche.methods.base import closed_form_method, default_width
from dendsom_avalanche.registry import Method, Parameters, hookimpl


class KLDAParameters(Parameters):
    n_components: int = Field(ge=1, le=40_000)
    gamma: PositiveFloat = 0.5
    normalize: bool = True
    shrinkage: float = Field(default=0.01, gt=0, le=1)


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield closed_form_method(
        KLDA,
        name="klda",
        parameters=KLDAParameters,
        summary="Linear discriminant analysis on random Fourier features",
        defaults=partial(default_width, published=5000),
        grid={"gamma": [0.125, 0.5, 2, 8], "shrinkage": [1e-3, 0.01, 0.1]},
        citation="Momeni, Mazumder and Liu, 2025",
    )
