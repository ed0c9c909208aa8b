"""The values that a parameter takes in a sweep."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat

from dendsom_avalanche.registry import Parameters

_LONGEST_RANGE = 10_000


class LogRange(Parameters):
    """`{ log = [0.001, 5], count = 40 }`: evenly spaced on a log scale, both ends included."""

    log: tuple[PositiveFloat, PositiveFloat]
    count: int = Field(ge=2, le=_LONGEST_RANGE)


def _expand(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    span = LogRange.parse(values, "range")
    # Rounded, so that the last bits of one machine's `exp` do not enter a run's key.
    return [float(f"{value:.6g}") for value in np.geomspace(*span.log, span.count)]


Axis = Annotated[list[Any], Field(min_length=1), BeforeValidator(_expand)]
