"""DendSOM: a small self-organising map for each receptive field, with the PMI read-out."""

from collections.abc import Iterator

from dendsom_avalanche import DendSOM
from dendsom_avalanche.methods.base import PatchParameters, map_method
from dendsom_avalanche.registry import Method, hookimpl


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield map_method(
        name="dendsom",
        summary="One small map for each receptive field",
        learner=DendSOM,
        parameters=PatchParameters,
        map_side=lambda problem: 8,
        thesis_map_sides={"mnist": 8, "fashion-mnist": 10, "cifar10": 12},
        citation="Pinitas, Dendritic Application to Machine Learning",
    )
