"""The nearest class mean (Mensink et al., 2013)."""

from collections.abc import Iterator
from typing import Literal

from dendsom_avalanche import NearestClassMean
from dendsom_avalanche.methods.base import closed_form_method
from dendsom_avalanche.registry import Method, Parameters, hookimpl


class NCMParameters(Parameters):
    metric: Literal["cosine", "euclidean"] = "cosine"


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield closed_form_method(
        NearestClassMean,
        name="ncm",
        parameters=NCMParameters,
        summary="The class whose mean is nearest",
        grid={"metric": ["cosine", "euclidean"]},
        citation="Mensink et al., 2013",
    )
