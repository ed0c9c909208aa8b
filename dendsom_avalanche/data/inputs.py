"""The images or texts that an encoder turns into features. Each is known by a hash."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from PIL import Image

from dendsom_avalanche.data.image_files import ImageFile, decode_rgb
from dendsom_avalanche.errors import InputError

type Modality = Literal["images", "text"]

DIGEST_BYTES = 16


class Inputs(NamedTuple):
    """Samples that are decoded only when an encoder needs them."""

    modality: Modality
    items: Sequence[Any]
    """Strings, `ImageFile`s, or arrays of shape (C, H, W)."""
    digests: np.ndarray
    """Of shape (n, DIGEST_BYTES). Until there are features, they are the samples of a dataset."""

    @classmethod
    def of_texts(cls, texts: Sequence[str]) -> Inputs:
        """The space around a text is dropped, and its line breaks become \\n."""
        texts = ["\n".join(text.strip().splitlines()) for text in texts]
        return cls("text", texts, _digests(text.encode() for text in texts))

    @classmethod
    def of_files(cls, files: Sequence[ImageFile]) -> Inputs:
        return cls("images", files, _digests(file.read_bytes() for file in files))

    @classmethod
    def of_array(cls, x: np.ndarray, source: object) -> Inputs:
        if x.ndim != 4:
            raise InputError(f"--features needs images or text, and {source} has rows of numbers")
        if x.shape[1] not in (1, 3):
            raise InputError(f"--features needs 1 or 3 channels, and {source} has {x.shape[1]}")
        if x.dtype != np.uint8 and not (x.dtype.kind in "fb" and 0 <= x.min() <= x.max() <= 1):
            raise InputError(
                f"--features needs pixels as uint8, or as floats from 0 to 1, and {source} has "
                f"{x.dtype} from {x.min():g} to {x.max():g}"
            )
        layout = f"{x.dtype}{x.shape[1:]}".encode()
        return cls("images", list(x), _digests(layout + image.tobytes() for image in x))

    @classmethod
    def concatenate(cls, parts: Sequence[Inputs]) -> Inputs:
        items = [item for part in parts for item in part.items]
        return cls(parts[0].modality, items, np.concatenate([part.digests for part in parts]))

    def take(self, indices: np.ndarray) -> Inputs:
        return Inputs(self.modality, [self.items[i] for i in indices], self.digests[indices])

    def distinct(self, wanted: np.ndarray) -> Inputs:
        """One sample for each of the `wanted` digests, in their own order.

        Texts are sorted by length, so that a batch of them needs little padding.
        """
        indices = np.unique(self.indices_of(wanted))
        if self.modality == "text":
            indices = indices[np.argsort([len(self.items[i]) for i in indices], kind="stable")]
        return self.take(indices)

    def indices_of(self, digests: np.ndarray) -> np.ndarray:
        """For each digest, the index of the first sample that has it."""
        own, first = np.unique(_as_scalars(self.digests), return_index=True)
        return first[np.searchsorted(own, _as_scalars(digests))]

    def decoded(self, rows: slice) -> list[Any]:
        """Return strings, or Pillow images in RGB."""
        return list(map(_decode, self.items[rows]))


def _digests(contents: Iterable[bytes | memoryview]) -> np.ndarray:
    joined = b"".join(hashlib.sha256(content).digest()[:DIGEST_BYTES] for content in contents)
    return np.frombuffer(joined, np.uint8).reshape(-1, DIGEST_BYTES)


def _as_scalars(digests: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(digests).view(f"V{DIGEST_BYTES}").ravel()


def _decode(item: str | ImageFile | np.ndarray) -> str | Image.Image:
    if isinstance(item, str):
        return item
    if isinstance(item, ImageFile):
        return decode_rgb(item)
    pixels = item if item.dtype == np.uint8 else np.rint(item * 255.0).astype(np.uint8)
    return Image.fromarray(np.broadcast_to(pixels, (3, *pixels.shape[1:])).transpose(1, 2, 0))
