"""PooledSOM's features: a map of whitened patches, applied as a convolution and then pooled.

The transform is the same code for NumPy and CuPy, but for the pooling.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.preprocessing import normalize

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.kernels.devices import Array, is_on_gpu, move_to, namespace, to_host
from dendsom_avalanche.learners.patch_responses import Convolution, Responses
from dendsom_avalanche.learners.som import SOM
from dendsom_avalanche.learners.type_aliases import State

_CONTRAST_FLOOR = 0.05  # Added to a patch's variance, as a fraction of the mean variance.
_WHITENING_FLOOR = 0.1  # Added to each eigenvalue, as a fraction of their mean.
_ANGLE_STD = 1.0  # Of a Fourier feature's angle, in radians, for a row of average norm.
_PATCHES_PER_UNIT = 100
_STATE = ("units", "_floor", "_filters", "_frequencies", "_phases")
_TIME_CONSTANTS = 6  # The length of the map's training. Later updates would be negligible.
_RESPONSES_ON_HOST, _RESPONSES_ON_GPU = 1 << 20, 1 << 25  # Per chunk. The first fits the cache.


@dataclass(frozen=True)
class Design:
    """The validated hyperparameters of `PatchFeatures`, and the sizes that they imply."""

    fields: Fields
    map_shape: tuple[int, int]
    grid: int
    threshold: float
    mirror: bool
    hidden: int
    dtype: str = "float64"

    @property
    def units(self) -> int:
        return self.map_shape[0] * self.map_shape[1]

    @property
    def cells(self) -> tuple[int, int]:
        return min(self.grid, self.fields.grid[0]), min(self.grid, self.fields.grid[1])

    @property
    def pooled(self) -> int:
        return 2 * self.units * self.cells[0] * self.cells[1]

    @property
    def features(self) -> int:
        return self.hidden or self.pooled


class PatchFeatures:
    """A feature extractor that is fitted once, to images given as flat float32 rows."""

    _frequencies: Array = None
    _phases: Array = None

    def __init__(self, design: Design, images: np.ndarray, seed: int) -> None:
        self.design = design
        rng = np.random.default_rng(seed)
        patches = _random_patches(images, design.fields, _PATCHES_PER_UNIT * design.units, rng)
        self._floor = _CONTRAST_FLOOR * float(patches.var(axis=1).mean()) or 1.0
        patches -= patches.mean(axis=1, keepdims=True)
        patches *= ((patches * patches).mean(axis=1, keepdims=True) + self._floor) ** -0.5
        whitening = self._whitening(patches)
        self.units = self._choose_units(patches @ whitening, rng)
        self._filters = (whitening @ self.units.T).astype(np.float32)
        if design.hidden:
            # The norm sets the bandwidth, as it depends less on the classes seen than the variance.
            mean_norm = float(np.linalg.norm(self._pooled(images), axis=1).mean()) or 1.0
            self._frequencies = rng.standard_normal((design.pooled, design.hidden), np.float32)
            self._frequencies *= _ANGLE_STD / mean_norm
            self._phases = 2 * np.pi * rng.random(design.hidden, np.float32)

    def __call__(self, images: Array) -> Array:
        """Transform flat float32 images to rows of features, on the same device."""
        xp, pooled = namespace(images), self._pooled(images)
        if not self.design.hidden:
            return pooled
        # The frequencies are large, so they stay on the device of the last batch.
        self._frequencies = move_to(xp, self._frequencies)
        return xp.cos(pooled @ self._frequencies + xp.asarray(self._phases))

    def __getstate__(self) -> State:
        return vars(self) | {"_frequencies": to_host(self._frequencies)}

    def state(self) -> State:
        return {name.strip("_"): to_host(getattr(self, name)) for name in _STATE}

    @classmethod
    def from_state(cls, state: State, design: Design) -> Self:
        features = object.__new__(cls)
        vars(features).update({name: state[name.strip("_")] for name in _STATE}, design=design)
        return features

    def _pooled(self, images: Array) -> Array:
        xp, design = namespace(images), self.design
        vertical, horizontal = map(_pooling_windows, design.cells, design.fields.grid, strict=True)
        windows = xp.asarray(vertical), xp.asarray(horizontal)
        pool = _pool_on_gpu if is_on_gpu(images) else _pool_on_cpu
        features = xp.empty((images.shape[0], design.pooled), np.float32)
        for rows, responses in self.responses(images):
            roots = xp.sqrt(pool(responses, design.threshold, windows)).mean(axis=1)
            features[rows] = roots.reshape(-1, design.pooled)
        return features

    def responses(self, images: Array) -> Iterator[tuple[slice, Responses]]:
        """Yield each chunk's rows and responses."""
        design = self.design
        convolve = Convolution(design.fields, self._filters, self._floor, design.mirror, images)
        max_responses = _RESPONSES_ON_GPU if is_on_gpu(images) else _RESPONSES_ON_HOST
        step = max(1, max_responses // ((1 + design.mirror) * design.fields.count * design.units))
        for start in range(0, images.shape[0], step):
            rows = slice(start, start + step)
            yield rows, convolve(images[rows])

    def _whitening(self, patches: np.ndarray) -> np.ndarray:
        """Return the ZCA matrix, scaled so that the whitened patches have a mean variance of 1."""
        variances, directions = np.linalg.eigh(patches.T.astype(float) @ patches / len(patches))
        if variances.max() <= 0:
            return directions
        gains = (variances + _WHITENING_FLOOR * variances.mean()) ** -0.5
        gains /= np.sqrt((variances * gains**2).mean())
        return (directions * gains) @ directions.T

    def _choose_units(self, patches: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Train a cosine SOM on the patches, and return its weights scaled to unit norm."""
        # A unit responds to both signs, so a patch and its negative should train the same unit.
        signs = np.sign(patches @ rng.standard_normal(patches.shape[1]))
        units = rng.standard_normal((self.design.units, patches.shape[1]))
        patches = (patches * signs[:, None])[signs != 0]
        if len(patches):
            shape, time_constant = self.design.map_shape, len(patches) / _TIME_CONSTANTS
            som = SOM(
                map_shape=shape, time_constant=time_constant, expansion=1, init=units, n_jobs=1
            )
            units = som.partial_fit(patches).weights_
        return normalize(units).astype(np.float32)


def _pool_on_cpu(responses: Responses, threshold: float, windows: tuple[Array, Array]) -> Array:
    """Return the pooled activations, of shape (images, views, cell rows, cell columns, 2 units)."""
    from dendsom_avalanche.kernels.cpu.pooling import pool_activations

    pooled = np.moveaxis(pool_activations(*responses, threshold, windows), 3, 1)
    pooled[:, 1:] = pooled[:, 1:, :, ::-1]  # The filters were mirrored, and not the images.
    return pooled


def _pool_on_gpu(responses: Responses, threshold: float, windows: tuple[Array, Array]) -> Array:
    (vertical, horizontal), values = windows, responses.by_view()
    signed = namespace(values).concatenate([values, -values], axis=4)
    by_row = horizontal @ (signed - threshold).clip(0, np.inf)
    return (vertical @ by_row.swapaxes(2, 3)).swapaxes(2, 3)


def _extract_patches(image: np.ndarray, fields: Fields) -> np.ndarray:
    """Return the patches of a (C, H, W) array, with the shape (fields, inputs)."""
    windows = np.lib.stride_tricks.sliding_window_view(image, fields.patch, axis=(1, 2))
    return windows.transpose(1, 2, 0, 3, 4).reshape(fields.count, fields.inputs)


def _random_patches(
    images: np.ndarray, fields: Fields, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Sample patches, randomly flipped and transposed, as the images may all be of one class."""
    indices = _extract_patches(np.arange(images.shape[1]).reshape(fields.image), fields)
    indices = indices[rng.integers(fields.count, size=count)].reshape(count, -1, *fields.patch)
    transforms = [lambda p: p[..., ::-1], lambda p: p[..., ::-1, :]]
    if fields.patch[0] == fields.patch[1]:
        transforms.append(lambda p: p.swapaxes(2, 3))
    for transform in transforms:
        selected = rng.random(count) < 0.5
        indices[selected] = transform(indices[selected])
    return images[rng.integers(len(images), size=(count, 1)), indices.reshape(count, -1)]


def _pooling_windows(cells: int, positions: int) -> np.ndarray:
    """Return (cells, positions) Gaussian weights along one axis, with a sigma of half a cell."""
    offsets = (np.arange(positions) + 0.5) * cells / positions - (np.arange(cells)[:, None] + 0.5)
    weights = np.exp(-2 * offsets**2)
    weights[weights < 1e-6] = 0  # Their products would be denormal, and slow.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
