"""Decodes image files into one array, with EXIF rotation and transparency applied."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageOps

from dendsom_avalanche.data.own.raw import Labels, RawData, check_bytes
from dendsom_avalanche.errors import InputError

_FORMATS = {
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "PNG": (".png",),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "PPM": (".ppm", ".pgm", ".pbm"),
}
_SUFFIXES = {suffix for suffixes in _FORMATS.values() for suffix in suffixes}
_LARGE_PIXELS = 256 * 256


class ImageFile(NamedTuple):
    name: str
    content: Path | BinaryIO


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def stack_images(
    source: object, files: Iterable[ImageFile], labels: Labels, side: int | None
) -> RawData:
    """One channel if all images are grey, and otherwise three. 8 bits, unless one has 16."""
    count, first_name = len(labels.indices), ""
    images: np.ndarray = np.empty(0, np.uint8)
    for number, file in enumerate(files):
        image = _read(file, side)[None]
        if not number:
            _check_memory(source, count * image.nbytes, image)
            images, first_name = np.zeros((count, *image.shape[1:]), image.dtype), file.name
        if image.shape[2:] != images.shape[2:]:
            raise InputError(
                f"{file.name} is {_resolution(image)}, but {first_name} is {_resolution(images)}; "
                "use --image-size to bring all to one size"
            )
        if (image.shape[1], image.dtype) != (images.shape[1], images.dtype):
            _check_memory(source, count * promote_images([images[:1], image])[1].nbytes, image)
            images, image = promote_images([images, image])
        images[number] = image
    raw = RawData(images, labels, max_pixel=np.iinfo(images.dtype).max)
    if not side and images[0, 0].size > _LARGE_PIXELS:
        raw.remarks.append(
            f"Its images are {_resolution(images)}. With --image-size, runs are far faster and "
            "smaller."
        )
    return raw


def promote_images(batches: list[np.ndarray]) -> list[np.ndarray]:
    """Convert batches to the largest number of channels and bit depth among them."""
    channels, has_16_bits = max(x.shape[1] for x in batches), any(x.itemsize > 1 for x in batches)
    batches = [x.repeat(channels, axis=1) if x.shape[1] < channels else x for x in batches]
    return [x * np.uint16(257) if has_16_bits and x.itemsize == 1 else x for x in batches]


def _check_memory(source: object, size: int, images: np.ndarray) -> None:
    check_bytes(source, size, f"; shrink its {_resolution(images)} images with --image-size")


def _resolution(images: np.ndarray) -> str:
    return f"{images.shape[3]}x{images.shape[2]}"


def _read(file: ImageFile, side: int | None) -> np.ndarray:
    """(1 or 3, H, W) of uint8 or uint16. `side` crops and scales it to a square."""
    try:
        with Image.open(file.content, formats=list(_FORMATS)) as stored:
            ImageOps.exif_transpose(stored, in_place=True)
            image = _convert_mode(stored)
            pixels = np.asarray(ImageOps.fit(image, (side, side)) if side else image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file.name} cannot be read as an image ({error})") from error
    if pixels.dtype != np.uint8:
        return pixels[None].clip(0, 65535).round().astype(np.uint16)
    if pixels.ndim == 2:
        return pixels[None]
    planes = pixels.transpose(2, 0, 1).copy()
    return planes[:1] if (planes[1:] == planes[0]).all() else planes


def _convert_mode(image: Image.Image) -> Image.Image:
    """Convert to mode L or RGB, or to F for 16-bit images."""
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return Image.fromarray(np.asarray(image, np.float32))
    if image.mode in ("I", "F"):
        raise ValueError("its pixels have 32 bits and no fixed range; put such data in an .npz")
    if image.has_transparency_data:
        image = _add_background(image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _add_background(image: Image.Image) -> Image.Image:
    """Composite on white, or on black if all visible pixels are light."""
    pixels = np.asarray(image)
    opaque = pixels[pixels[..., 3] > 0, :3]
    colour = "black" if opaque.size and opaque.min() >= 128 else "white"
    return Image.alpha_composite(Image.new("RGBA", image.size, colour), image)
