"""RanPAC (McDonnell et al., 2023), without its adaptation of the encoder."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field, PositiveFloat

from dendsom_avalanche import RanPAC
from dendsom_avalanche.methods.base import closed_form_method, default_width
from dendsom_avalanche.registry import Method, Parameters, hookimpl


class RanPACParameters(Parameters):
    n_components: int = Field(ge=1, le=40_000)
    alpha: PositiveFloat = 0.01


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield closed_form_method(
        RanPAC,
        name="ranpac",
        parameters=RanPACParameters,
        summary="Ridge regression on a wide random layer of ReLUs",
        defaults=partial(default_width, published=10_000),
        grid={"alpha": [1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30]},
        citation="McDonnell et al., 2023",
    )
