"""How a sample is read as an image, and whether a patch fits it."""

import math
from typing import Any

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.learners import parameters

Shape = tuple[int, int, int]
_CHANNELS = 1, 3, 4


def image_of(sample_shape: tuple[int, ...], image_shape: Any, fitted: Fields | None) -> Shape:
    """(channels, height, width), from the parameter, from earlier calls or from the sample."""
    if len(sample_shape) > 3:
        raise InputError(f"a sample has the shape {sample_shape}, not (H, W) or (C, H, W)")
    found = _channels_first(sample_shape)
    if image_shape is not None:
        expected = _channels_first(parameters.sizes("image_shape", image_shape, (2, 3)))
    elif (
        len(sample_shape) == 3
        and not fitted
        and found[2] in _CHANNELS
        and found[0] > max(_CHANNELS)
    ):
        raise InputError(
            f"a sample has the shape {sample_shape}, but channels must come first: use "
            f"X.transpose(0, 3, 1, 2), or if it does have {found[0]} channels, give image_shape"
        )
    else:
        expected = fitted.image if fitted else found
    if found != expected and sample_shape != (math.prod(expected),):
        raise InputError(f"a sample has the shape {sample_shape}, but images are {expected}")
    return expected


def check_patch(
    patch_size: Any, image: Shape, sample_shape: tuple[int, ...], image_shape: Any
) -> tuple[int, int]:
    patch = parameters.pair("patch_size", patch_size)
    if patch[0] > image[1] or patch[1] > image[2]:
        hint = {
            1: "; for flat rows, give image_shape",
            3: "; colour images must be (n, channels, height, width)",
        }.get(len(sample_shape), "")
        raise InputError(
            f"patch_size {patch[0]}x{patch[1]} is larger than the {image[1]}x{image[2]} image"
            + (hint if min(image[1:]) <= 4 and image_shape is None else "")
        )
    return patch


def _channels_first(shape: tuple[int, ...]) -> Shape:
    channels, height, width = (1, 1, *shape)[-3:]
    return channels, height, width
