"""The values that parameters take in a sweep."""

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


def spread(axes: list[list[Any]], count: int) -> list[list[Any]]:
    """At most `count` combinations that cover each axis evenly: a fixed Latin hypercube."""
    from scipy.stats import qmc

    points = qmc.LatinHypercube(len(axes), scramble=False, rng=0).random(count)
    places = np.unique((points * list(map(len, axes))).astype(int), axis=0)
    return [[axis[i] for axis, i in zip(axes, place, strict=True)] for place in places]
