"""Image files as samples: decoded into one array, or left as they are for an encoder."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dendsom_avalanche import disk
from dendsom_avalanche.data.image_files import ImageFile, decode_pixels
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.data.own.raw import Labels, RawData, ReadOptions
from dendsom_avalanche.errors import InputError

_LARGE_PIXELS = 256 * 256


def read_image_files(files: Sequence[ImageFile], labels: Labels, options: ReadOptions) -> RawData:
    if options.for_encoder:
        return RawData.of_inputs(Inputs.of_files(files), labels)
    images = _stack(files, options.image_size)
    raw = RawData(images, labels, max_pixel=np.iinfo(images.dtype).max)
    if not options.image_size and images[0, 0].size > _LARGE_PIXELS:
        raw.remarks.append(
            f"Its images are {_resolution(images)}. With --image-size, runs are far faster and "
            "smaller."
        )
    return raw


def _stack(files: Sequence[ImageFile], side: int | None) -> np.ndarray:
    """One channel if all images are grey, and otherwise three. 8 bits, unless one has 16."""
    first = decode_pixels(files[0], side)[None]
    hint = f", or shrink its {_resolution(first)} images with --image-size"
    images = disk.empty((len(files), *first.shape[1:]), first.dtype, hint)
    for number, file in enumerate(files):
        image = decode_pixels(file, side)[None]
        if image.shape[2:] != images.shape[2:]:
            raise InputError(
                f"{file.name} is {_resolution(image)}, but {files[0].name} is "
                f"{_resolution(images)}; use --image-size to bring all to one size, or --features"
            )
        if (image.shape[1], image.dtype) != (images.shape[1], images.dtype):
            images, image = promote_images([images, image])
        images[number] = image
    return images


def promote_images(batches: list[np.ndarray]) -> list[np.ndarray]:
    """Convert batches to the largest number of channels and bit depth among them."""
    channels, itemsize = max(x.shape[1] for x in batches), max(x.itemsize for x in batches)
    promote = partial(_promote, channels, itemsize)
    return [
        x if (x.shape[1], x.itemsize) == (channels, itemsize) else disk.map_blocks(promote, x)
        for x in batches
    ]


def _promote(channels: int, itemsize: int, x: np.ndarray) -> np.ndarray:
    x = x.repeat(channels // x.shape[1], axis=1)
    return x * np.uint16(257) if x.itemsize < itemsize else x


def _resolution(images: np.ndarray) -> str:
    return f"{images.shape[3]}x{images.shape[2]}"
