"""One self-organising map over the whole sample, with the PMI read-out."""

import math
from collections.abc import Iterator

from dendsom_avalanche import SOM
from dendsom_avalanche.methods.base import MapParameters, map_method, min_map_side
from dendsom_avalanche.registry import Method, Problem, hookimpl


def map_side(problem: Problem) -> int:
    return max(min(21, math.isqrt(problem.training_samples // 15) + 2), min_map_side(problem))


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield map_method(
        name="som",
        summary="One map over the whole image",
        learner=SOM,
        parameters=MapParameters,
        map_side=map_side,
        thesis_map_sides={"mnist": 21, "fashion-mnist": 18, "cifar10": 29},
        citation="Pinitas, Dendritic Application to Machine Learning",
    )
