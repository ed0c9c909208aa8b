"""What a learner asks of a back end. Validation, schedules and read-outs stay with the learner."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

Samples: TypeAlias = Any
"""One row per sample: a C-ordered uint8 or float32 array, or a canonical float32 CSR matrix.

For the CUDA back end the array may be CuPy's. Results are always NumPy's.
"""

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

    device: str

    def weights(self) -> np.ndarray:
        """A float32 copy, of shape (maps, units, inputs)."""

    def state(self) -> dict[str, np.ndarray]:
        """All that `restore_maps` needs to carry on without a bit of difference."""

    def train(
        self, samples: Samples, rates: np.ndarray, radii: np.ndarray, threads: int
    ) -> np.ndarray:
        """Learn the samples in order, each at its own rate and radius, and return the winners."""

    def search(self, samples: Samples, threads: int) -> np.ndarray:
        """Return the winners and change nothing."""


class Growth(NamedTuple):
    """The rules of a growing neural gas."""

    insert_every: int
    max_age: int
    split_factor: float
    error_decay: float
    neighbour_ratio: float


@dataclass(frozen=True)
class NetworkLayout:
    """A network whose rate follows its error: a grid of units, or with `growth` a neural gas."""

    map_shape: tuple[int, int]
    inputs: int
    window: int
    per_unit: bool
    growth: Growth | None = None

    @property
    def units(self) -> int:
        return self.map_shape[0] * self.map_shape[1]


class Law(NamedTuple):
    """A sample's rate is `gain * (median error) ** power`, limited to [least, most].

    Its neighbourhood's radius is `width * rate`. `gains` and `widths` have one value a sample.
    """

    gains: np.ndarray
    widths: np.ndarray
    power: int
    least: float
    most: float


class Steps(NamedTuple):
    """For each sample learnt: its winner, its distance from it beforehand, and its rate."""

    winners: np.ndarray
    errors: np.ndarray
    rates: np.ndarray

    @classmethod
    def empty(cls, count: int) -> "Steps":
        return cls(np.empty(count, np.int32), *np.empty((2, count), np.float32))


class Matches(NamedTuple):
    """For each sample: its nearest unit, its second nearest, and its distance from the nearest."""

    winners: np.ndarray
    runners_up: np.ndarray
    distances: np.ndarray

    @classmethod
    def empty(cls, count: int) -> "Matches":
        return cls(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count))


class Network(Protocol):
    """A back end's working copy of a network. It promises what `Maps` does."""

    device: str

    def weights(self) -> np.ndarray:
        """A float32 copy, of shape (units, inputs). The rows of a gas's empty slots are NaN."""

    def state(self) -> dict[str, np.ndarray]:
        """As for `Maps`."""

    def graph(self) -> tuple[np.ndarray, np.ndarray]:
        """A gas's remaining life of each edge, and accumulated error of each unit."""

    def train(self, samples: Samples, law: Law) -> Steps:
        """Learn the samples in order."""

    def search(self, samples: Samples, threads: int) -> Matches:
        """Match the samples and change nothing."""
