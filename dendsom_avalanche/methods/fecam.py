"""Feature covariance-aware metric, FeCAM (Goswami et al., 2023)."""

from collections.abc import Iterator

from pydantic import Field, PositiveFloat

from dendsom_avalanche import FeCAM
from dendsom_avalanche.methods.base import closed_form_method
from dendsom_avalanche.registry import Method, Parameters, hookimpl


class FeCAMParameters(Parameters):
    power: float = Field(default=0.5, gt=0, le=1)
    shrinkage: PositiveFloat = 1


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield closed_form_method(
        FeCAM,
        name="fecam",
        parameters=FeCAMParameters,
        summary="The nearest class by the Mahalanobis distance of its own correlations",
        grid={"power": [0.5, 1], "shrinkage": [0.03, 0.1, 0.3, 1, 3, 10]},
        citation="Goswami et al., 2023",
    )
