"""One image file as an array, the way that a viewer shows it."""

from pathlib import Path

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


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_picture(path: Path, side: int | None) -> np.ndarray:
    """(1 or 3, H, W): bytes, or floats from 0 to 1 for 16 bits. `side` crops it to a square."""
    try:
        with Image.open(path, formats=list(_FORMATS)) as stored:
            ImageOps.exif_transpose(stored, in_place=True)
            image = _plain(stored)
            pixels = np.asarray(ImageOps.fit(image, (side, side)) if side else image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read ({error})") from error
    if pixels.ndim == 2:
        return pixels[None] if pixels.dtype == np.uint8 else pixels[None].clip(0, 65535) / 65535
    planes = pixels.transpose(2, 0, 1).copy()
    return planes[:1] if (planes[1:] == planes[0]).all() else planes


def _plain(image: Image.Image) -> Image.Image:
    """In the mode L or RGB, or F for 16 bits. What is transparent is white."""
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return Image.fromarray(np.asarray(image, np.float32))
    if image.mode in ("I", "F"):
        raise ValueError("its pixels have 32 bits and no fixed range; put such data in an .npz")
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")
