"""Image files as one array, the way that a viewer shows them."""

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


class Picture(NamedTuple):
    name: str
    file: Path | BinaryIO


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def stack_pictures(
    source: object, pictures: Iterable[Picture], labels: Labels, side: int | None
) -> RawData:
    """One channel if all images are grey, and otherwise three. 8 bits, unless one has 16."""
    count, first = len(labels.indices), ""
    images: np.ndarray = np.empty(0, np.uint8)
    for number, picture in enumerate(pictures):
        image = _read(picture, side)[None]
        if not number:
            _check_room(source, count * image.nbytes, image)
            images, first = np.zeros((count, *image.shape[1:]), image.dtype), picture.name
        if image.shape[2:] != images.shape[2:]:
            raise InputError(
                f"{picture.name} is {_size(image)}, but {first} is {_size(images)}; "
                "use --image-size to bring all to one size"
            )
        if (image.shape[1], image.dtype) != (images.shape[1], images.dtype):
            _check_room(source, count * in_common_form([images[:1], image])[1].nbytes, image)
            images, image = in_common_form([images, image])
        images[number] = image
    raw = RawData(images, labels, full_scale=np.iinfo(images.dtype).max)
    if not side and images[0, 0].size > _LARGE_PIXELS:
        raw.remarks.append(
            f"Its images are {_size(images)}. With --image-size, runs are far faster and smaller."
        )
    return raw


def in_common_form(batches: list[np.ndarray]) -> list[np.ndarray]:
    """Give batches of images the most channels and the most bits that any of them has."""
    channels, is_deep = max(x.shape[1] for x in batches), any(x.itemsize > 1 for x in batches)
    batches = [x.repeat(channels, axis=1) if x.shape[1] < channels else x for x in batches]
    return [x * np.uint16(257) if is_deep and x.itemsize == 1 else x for x in batches]


def _check_room(source: object, size: int, images: np.ndarray) -> None:
    try:
        check_bytes(source, size)
    except InputError as error:
        raise InputError(f"{error}; shrink its {_size(images)} images with --image-size") from None


def _size(images: np.ndarray) -> str:
    return f"{images.shape[3]}x{images.shape[2]}"


def _read(picture: Picture, side: int | None) -> np.ndarray:
    """(1 or 3, H, W) of uint8 or uint16. `side` crops and scales it to a square."""
    try:
        with Image.open(picture.file, formats=list(_FORMATS)) as stored:
            ImageOps.exif_transpose(stored, in_place=True)
            image = _plain(stored)
            pixels = np.asarray(ImageOps.fit(image, (side, side)) if side else image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{picture.name} cannot be read as an image ({error})") from error
    if pixels.dtype != np.uint8:
        return pixels[None].clip(0, 65535).round().astype(np.uint16)
    if pixels.ndim == 2:
        return pixels[None]
    planes = pixels.transpose(2, 0, 1).copy()
    return planes[:1] if (planes[1:] == planes[0]).all() else planes


def _plain(image: Image.Image) -> Image.Image:
    """In the mode L or RGB, or F for 16 bits."""
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return Image.fromarray(np.asarray(image, np.float32))
    if image.mode in ("I", "F"):
        raise ValueError("its pixels have 32 bits and no fixed range; put such data in an .npz")
    if image.has_transparency_data:
        image = _on_background(image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _on_background(image: Image.Image) -> Image.Image:
    """White, unless all that is drawn is light and would vanish on it. Then black."""
    pixels = np.asarray(image)
    drawn = pixels[pixels[..., 3] > 0, :3]
    colour = "black" if drawn.size and drawn.min() >= 128 else "white"
    return Image.alpha_composite(Image.new("RGBA", image.size, colour), image)
