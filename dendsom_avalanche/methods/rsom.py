"""RSOM: one self-organising map for all receptive fields, with the PMI read-out."""

from collections.abc import Iterator

from dendsom_avalanche import RSOM
from dendsom_avalanche.methods.base import PatchParameters, map_method
from dendsom_avalanche.registry import Method, hookimpl


@hookimpl
def dendsom_methods() -> Iterator[Method]:
    yield map_method(
        name="rsom",
        summary="One map shared by all receptive fields",
        learner=RSOM,
        parameters=PatchParameters,
        map_side=lambda problem: 21,
        # The thesis never classifies with RSOM. Here it gets DendSOM's fields and the SOM's map.
        thesis_map_sides={"mnist": 21, "fashion-mnist": 18, "cifar10": 29},
        citation="Pinitas, Dendritic Application to Machine Learning",
    )
