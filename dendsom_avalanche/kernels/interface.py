"""What a learner asks of a back end. Validation, schedules and read-outs stay with the learner."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

Samples: TypeAlias = Any
"""One row per sample: a C-ordered uint8 or float32 array, or a canonical float32 CSR matrix."""

LARGEST_INPUT = 1e9
"""Beyond this magnitude the kernels' float32 sums could overflow."""


@dataclass(frozen=True)
class Fields:
    """The receptive fields of an image: patches on a regular grid, numbered row by row.

    A patch is flattened as (channel, row, column). Pixels that no patch covers are ignored.
    """

    image: tuple[int, int, int]
    patch: tuple[int, int]
    stride: tuple[int, int]

    @classmethod
    def whole(cls, n_features: int) -> "Fields":
        """One field that is the whole sample."""
        return cls((1, 1, n_features), (1, n_features), (1, 1))

    @property
    def grid(self) -> tuple[int, int]:
        _, height, width = self.image
        return (
            (height - self.patch[0]) // self.stride[0] + 1,
            (width - self.patch[1]) // self.stride[1] + 1,
        )

    @property
    def count(self) -> int:
        return self.grid[0] * self.grid[1]

    @property
    def inputs(self) -> int:
        return self.image[0] * self.patch[0] * self.patch[1]

    def window(self, field: int) -> tuple[slice, slice]:
        """The image rows and columns that a field covers."""
        row, column = divmod(field, self.grid[1])
        top, left = row * self.stride[0], column * self.stride[1]
        return slice(top, top + self.patch[0]), slice(left, left + self.patch[1])


@dataclass(frozen=True)
class Layout:
    """How maps are wired to an image: one map per field, or one `shared` by all fields."""

    fields: Fields
    map_shape: tuple[int, int]
    shared: bool
    cosine: bool

    @property
    def maps(self) -> int:
        return 1 if self.shared else self.fields.count

    @property
    def units(self) -> int:
        return self.map_shape[0] * self.map_shape[1]


class Maps(Protocol):
    """A back end's working copy of a learner's weights.

    Winners have the shape (samples, fields), and the lowest unit number wins a tie. No result
    depends on `threads`, or on how a stream is divided into calls.
    """

    def weights(self) -> np.ndarray:
        """A float32 copy, of shape (maps, units, inputs)."""

    def train(
        self, samples: Samples, rates: np.ndarray, radii: np.ndarray, threads: int
    ) -> np.ndarray:
        """Learn the samples in order, each at its own rate and radius, and return the winners."""

    def search(self, samples: Samples, threads: int) -> np.ndarray:
        """Return the winners and change nothing."""
