"""Inference of the image shape of samples, and validation of the patch size."""

import math

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.learners import parameters
from dendsom_avalanche.learners.type_aliases import Size2D

type Shape = tuple[int, int, int]


def infer_image_shape(
    sample_shape: tuple[int, ...], image_shape: tuple[int, ...] | None, fitted: Fields | None
) -> Shape:
    """Return (C, H, W), from `image_shape`, or else the fitted model, or else the sample."""
    if len(sample_shape) > 3:
        raise InputError(f"a sample has the shape {sample_shape}, not (H, W) or (C, H, W)")
    actual = _channels_first(sample_shape)
    if image_shape is not None:
        expected = _channels_first(parameters.shape("image_shape", image_shape, (2, 3)))
    elif len(sample_shape) == 3 and not fitted and _looks_channels_last(actual):
        raise InputError(
            f"a sample has the shape {sample_shape}, but channels must come first: use "
            f"X.transpose(0, 3, 1, 2), or if it does have {actual[0]} channels, give image_shape"
        )
    else:
        expected = fitted.image if fitted else actual
    if actual != expected and sample_shape != (math.prod(expected),):
        raise InputError(f"a sample has the shape {sample_shape}, but images are {expected}")
    return expected


def check_patch(
    patch_size: Size2D,
    image: Shape,
    sample_shape: tuple[int, ...],
    image_shape: tuple[int, ...] | None,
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


def _looks_channels_last(shape: Shape) -> bool:
    return shape[2] in (1, 3, 4) and shape[0] > 4
