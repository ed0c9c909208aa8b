"""The values that parameters take in a sweep."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat

from dendsom_avalanche.registry import Parameters

_MAX_RANGE_COUNT = 10_000


class LogRange(Parameters):
    """`{ log = [0.001, 5], count = 40 }`: evenly spaced on a log scale, both ends included."""

    log: tuple[PositiveFloat, PositiveFloat]
    count: int = Field(ge=2, le=_MAX_RANGE_COUNT)


def _expand(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    span = LogRange.parse(values, "range")
    # Rounded, so that a run's key does not depend on the last bits of the machine's `exp`.
    return [float(f"{value:.6g}") for value in np.geomspace(*span.log, span.count)]


Axis = Annotated[list[Any], Field(min_length=1), BeforeValidator(_expand)]


def latin_hypercube(axes: list[list[Any]], count: int) -> list[list[Any]]:
    """Return at most `count` combinations that cover each axis evenly, always the same ones."""
    from scipy.stats import qmc

    points = qmc.LatinHypercube(len(axes), scramble=False, rng=0).random(count)
    indices = np.unique((points * list(map(len, axes))).astype(int), axis=0)
    return [[axis[i] for axis, i in zip(axes, row, strict=True)] for row in indices]
