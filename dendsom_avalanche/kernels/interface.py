"""The interface that the CPU and CUDA back ends implement, and the types that it uses."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

type Samples = Any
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
    def whole(cls, n_features: int) -> Self:
        """Return a single field that covers the whole sample."""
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
    """The shapes and metric of a set of maps: one map per field, or one `shared` by all fields."""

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
        """Return a float32 copy, of shape (maps, units, inputs)."""

    def state(self) -> dict[str, np.ndarray]:
        """Return the arrays from which `restore_maps` rebuilds the maps exactly."""

    def train(
        self, samples: Samples, learning_rates: np.ndarray, radii: np.ndarray, threads: int
    ) -> np.ndarray:
        """Train on the samples in order, with a learning rate and radius each. Return winners."""

    def search(self, samples: Samples, threads: int) -> np.ndarray:
        """Return the winners, without training."""


class Growth(NamedTuple):
    """The hyperparameters of a growing neural gas; see `DynamicGNG`."""

    insert_every: int
    max_age: int
    split_factor: float
    error_decay: float
    neighbour_ratio: float


@dataclass(frozen=True)
class NetworkLayout:
    """The shape of a dynamic network: a grid of units, or with `growth` a neural gas."""

    map_shape: tuple[int, int]
    inputs: int
    window: int
    per_unit: bool
    growth: Growth | None = None

    @property
    def units(self) -> int:
        return self.map_shape[0] * self.map_shape[1]


class Law(NamedTuple):
    """A sample's learning rate is `gain * (median error) ** power`, clipped to [least, most].

    Its neighbourhood radius is `width` times that. `gains` and `widths` have one value per sample.
    """

    gains: np.ndarray
    widths: np.ndarray
    power: int
    least: float
    most: float


class Steps(NamedTuple):
    """For each training sample: its winner, its distance before the update, its learning rate."""

    winners: np.ndarray
    errors: np.ndarray
    rates: np.ndarray

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(np.empty(count, np.int32), *np.empty((2, count), np.float32))


class Matches(NamedTuple):
    """For each sample: its nearest unit, its second nearest, and its distance from the nearest."""

    winners: np.ndarray
    runners_up: np.ndarray
    distances: np.ndarray

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count))


class Network(Protocol):
    """A back end's working copy of a dynamic network, with the same guarantees as `Maps`."""

    device: str

    def weights(self) -> np.ndarray:
        """Return a float32 copy, of shape (units, inputs). A gas's unused units are NaN."""

    def state(self) -> dict[str, np.ndarray]:
        """Return the arrays from which `restore_network` rebuilds the network exactly."""

    def graph(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a gas's remaining lifetime of each edge, and accumulated error of each unit."""

    def train(self, samples: Samples, law: Law) -> Steps:
        """Train on the samples in order."""

    def search(self, samples: Samples, threads: int) -> Matches:
        """Return the nearest units, without training."""
