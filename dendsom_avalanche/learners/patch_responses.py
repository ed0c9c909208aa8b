"""Filters' responses to every standardised patch of an image and of its mirror image.

A filter is the sum of a part that is even under mirroring and one that is odd. The mirrored filter
is their difference, so both images cost the products of one. The code is for NumPy and CuPy.
"""

from typing import NamedTuple

import numpy as np

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.kernels.devices import Array, namespace


class Responses(NamedTuple):
    """The responses are `gains * (even + odd)`, and those of the mirrored filters have `- odd`."""

    even: Array
    """Of shape (images, rows, columns, units)."""
    odd: Array | None
    """None if there is no mirror image."""
    gains: Array
    """Of shape (images, rows, columns): one over each patch's standard deviation."""

    def by_view(self) -> Array:
        """Return the responses to each image and to its mirror image, on a second axis."""
        gains = self.gains[..., None]
        if self.odd is None:
            return (gains * self.even)[:, None]
        plain, mirrored = gains * (self.even + self.odd), gains * (self.even - self.odd)
        return namespace(gains).concatenate([plain[:, None], mirrored[:, None, :, ::-1]], axis=1)


class Convolution:
    """`filters` is (patch values, units). `floor` is added to each patch's variance."""

    def __init__(
        self, fields: Fields, filters: np.ndarray, floor: float, mirror: bool, like: Array
    ) -> None:
        xp, (height, width) = namespace(like), fields.patch
        self._fields, self._floor, self._mirror = fields, floor, mirror
        # Centring the filters has the effect of centring each patch.
        filters = (filters - filters.mean(axis=0)).reshape(-1, height, width, filters.shape[1])
        by_column, half = filters.transpose(1, 2, 0, 3), width // 2
        parts = [by_column]
        if self._mirror:
            left, right = by_column[:, :half], by_column[:, : -half - 1 : -1]
            even = np.concatenate([(left + right) / 2, by_column[:, half : width - half]], axis=1)
            parts = [even, (left - right) / 2]
        self._filters = [xp.asarray(part.reshape(-1, filters.shape[3]).copy()) for part in parts]
        self._boxes = [
            xp.asarray(_box(*each)) for each in zip(fields.image[1:], fields.patch, strict=True)
        ]

    def __call__(self, rows: Array) -> Responses:
        """`rows` holds flat float32 images."""
        rows = rows - rows.mean(axis=1, keepdims=True)  # So that the variances do not cancel.
        images, width = rows.reshape(-1, *self._fields.image), self._fields.patch[1]
        means, squares = self._patch_means(images), self._patch_means(images * images)
        gains = ((squares - means * means).clip(0, np.inf) + self._floor) ** -0.5
        columns = [images[..., left : left + self._fields.grid[1]] for left in range(width)]
        if not self._mirror or width == 1:
            even = self._products(columns, self._filters[0])
            return Responses(even, even * 0 if self._mirror else None, gains)
        half = width // 2
        pairs = [(columns[left], columns[-1 - left]) for left in range(half)]
        sums = [left + right for left, right in pairs] + columns[half : width - half]
        differences = [left - right for left, right in pairs]
        even, odd = map(self._products, (sums, differences), self._filters, strict=True)
        return Responses(even, odd, gains)

    def _patch_means(self, images: Array) -> Array:
        return self._boxes[0] @ images.mean(axis=1) @ self._boxes[1].T

    def _products(self, columns: list[Array], filters: Array) -> Array:
        """`columns` has, for each column of a patch, the images shifted by so much."""
        xp, (rows, across) = namespace(filters), self._fields.grid
        planes = xp.concatenate(columns, axis=1)
        shifted = [planes[:, :, top : top + rows] for top in range(self._fields.patch[0])]
        patches = xp.concatenate(shifted, axis=1).reshape(planes.shape[0], -1, rows * across)
        return (patches.swapaxes(1, 2) @ filters).reshape(-1, rows, across, filters.shape[1])


def _box(side: int, size: int) -> np.ndarray:
    """The matrix that averages each `size` neighbours along one axis."""
    positions = side - size + 1
    return (np.tri(positions, side, size - 1) - np.tri(positions, side, -1)).astype(
        np.float32
    ) / size
