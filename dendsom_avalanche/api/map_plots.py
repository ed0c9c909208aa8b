"""Pictures of a fitted map."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from dendsom_avalanche.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_prototypes(
    model: Any, image_shape: tuple[int, ...] | None = None, *, title: str = ""
) -> Figure:
    """Draw each unit's weights as an image, in its place on the map.

    Parameters
    ----------
    model : fitted SOM, BatchSOM, DendSOM, RSOM or dynamic network
    image_shape : tuple of int, optional
        (H, W) or (C, H, W). By default a model's patches, or else a grey square.
    title : str, default=""

    Returns
    -------
    matplotlib.figure.Figure
    """
    from dendsom_avalanche.report.maps import draw_prototypes

    weights = model.weights_
    inputs = weights.shape[-1]
    if image_shape is None and hasattr(model, "patch_size"):
        image_shape = model.layout_.fields.image[0], *model.layout_.fields.patch
    shape = (1, *(image_shape or [math.isqrt(inputs)] * 2))[-3:]
    if len(shape) < 3 or math.prod(shape) != inputs:
        raise InputError(f"a unit has {inputs:,} weights; give an image_shape of that size")
    if hasattr(model, "map_shape"):
        return draw_prototypes(weights.reshape(*_grids(model), *shape), title)
    side = math.ceil(math.sqrt(len(weights)))
    square = np.pad(weights, [(0, -len(weights) % side), (0, 0)], constant_values=np.nan)
    return draw_prototypes(square.reshape(1, 1, -1, side, *shape), title)


def plot_u_matrix(model: Any, *, title: str = "") -> Figure:
    """Draw `model.u_matrix()`: each unit's mean distance from its neighbours.

    Parameters
    ----------
    model : fitted SOM, BatchSOM, DendSOM, RSOM or DynamicSOM
    title : str, default=""

    Returns
    -------
    matplotlib.figure.Figure
    """
    from dendsom_avalanche.report.maps import draw_u_matrix

    if not hasattr(model, "u_matrix"):
        raise InputError(
            f"the units of a {type(model).__name__} lie on no grid, so it has no U-matrix"
        )
    distances = model.u_matrix().reshape(_grids(model))
    return draw_u_matrix(distances, getattr(model, "metric", None) == "cosine", title)


def _grids(model: Any) -> tuple[int, ...]:
    """The rows and columns of the maps, and those of each map's units."""
    maps = model.layout_.fields.grid if model.weights_.ndim == 3 else (1, 1)
    return *maps, *model.layout_.map_shape
