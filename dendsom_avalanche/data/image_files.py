"""Decodes one image file, with its EXIF rotation and its transparency applied."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps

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


class BrokenImage(InputError):
    """Its message names the file."""


class ImageFile(NamedTuple):
    name: str
    """Its path, or if it has `content`, its place in a table."""
    content: Any = None
    """A buffer with the file's bytes."""

    def read_bytes(self) -> bytes | memoryview:
        try:
            return (
                Path(self.name).read_bytes() if self.content is None else memoryview(self.content)
            )
        except OSError as error:
            raise BrokenImage(f"{self.name} cannot be read ({error.strerror})") from error


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def decode_pixels(file: ImageFile, side: int | None) -> np.ndarray:
    """(1 or 3, H, W) of uint8 or uint16. `side` crops and scales it to a square."""
    image = _decode(file)
    pixels = np.asarray(ImageOps.fit(image, (side, side)) if side else image)
    if pixels.dtype != np.uint8:
        return pixels[None].clip(0, 65535).round().astype(np.uint16)
    if pixels.ndim == 2:
        return pixels[None]
    planes = pixels.transpose(2, 0, 1).copy()
    return planes[:1] if (planes[1:] == planes[0]).all() else planes


def decode_rgb(file: ImageFile) -> Image.Image:
    """With 8 bits a channel, as encoders take it."""
    if (image := _decode(file)).mode == "F":
        image = image.point(lambda value: value / 257 + 0.5)  # Pillow would clip at 255.
    return image.convert("RGB")


def _decode(file: ImageFile) -> Image.Image:
    content = io.BytesIO(file.read_bytes())
    try:
        image = Image.open(content, formats=list(_FORMATS))
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
        return _convert_mode(image)
    except Image.UnidentifiedImageError as error:
        formats = ", ".join(_FORMATS)
        raise BrokenImage(f"{file.name} cannot be read as an image (of {formats})") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BrokenImage(f"{file.name} cannot be read as an image ({error})") from error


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
