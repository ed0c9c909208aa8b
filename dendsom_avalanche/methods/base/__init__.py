"""What the methods without gradients share. Importing it does not import torch."""

from dendsom_avalanche.methods.base.closed_form import closed_form_method, default_width
from dendsom_avalanche.methods.base.dynamic import (
    DynamicParameters,
    default_map_side,
    dynamic_clusterer,
    dynamic_method,
)
from dendsom_avalanche.methods.base.quantizer import (
    Pair,
    blank_sample,
    default_time_constant,
    learner_strategy,
    min_map_side,
    require_images,
)
from dendsom_avalanche.methods.base.som import MapParameters, PatchParameters, map_method

__all__ = [
    "DynamicParameters",
    "MapParameters",
    "Pair",
    "PatchParameters",
    "blank_sample",
    "closed_form_method",
    "default_map_side",
    "default_time_constant",
    "default_width",
    "dynamic_clusterer",
    "dynamic_method",
    "learner_strategy",
    "map_method",
    "min_map_side",
    "require_images",
]
