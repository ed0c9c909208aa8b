"""PooledSOM's features: a map of whitened patches, applied everywhere and pooled coarsely.

What runs for every image is written for NumPy and CuPy alike.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from dendsom_avalanche.kernels import Fields
from dendsom_avalanche.kernels.devices import is_on_gpu, move_to, namespace, to_host
from dendsom_avalanche.learners.som import SOM

_CONTRAST_FLOOR = 0.05  # Of the mean variance of a patch. Fainter patches are not amplified.
_WHITENING_FLOOR = 0.1  # Of the mean variance of a direction. Weaker ones are not amplified.
_RADIANS = 1.0  # The deviation of a hidden feature's angle, for a row of the usual length.
_PATCHES_PER_UNIT = 100
_STATE = ("units", "_floor", "_filters", "_frequencies", "_phases")
_TIME_CONSTANTS = 6  # By then only the winner moves, and hardly at all.
_RESPONSES_ON_HOST, _RESPONSES_ON_GPU = 1 << 18, 1 << 26  # At once. The first fits the cache.


@dataclass(frozen=True)
class Design:
    fields: Fields
    map_shape: tuple[int, int]
    grid: int
    threshold: float
    mirror: bool
    hidden: int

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
    """Learnt from some images, as flat float32 rows, and fixed from then on."""

    _frequencies: Any = None
    _phases: Any = None

    def __init__(self, design: Design, images: np.ndarray, seed: int) -> None:
        self.design = design
        random = np.random.default_rng(seed)
        patches = _random_patches(images, design.fields, _PATCHES_PER_UNIT * design.units, random)
        self._floor = _CONTRAST_FLOOR * float(patches.var(axis=1).mean()) or 1.0
        patches = self._normalised(patches.T).T
        whitening = self._whitening(patches)
        self.units = self._choose_units(patches @ whitening, random)
        self._filters = (whitening @ self.units.T).astype(np.float32)
        if design.hidden:
            # The length of a row varies far less between classes than the rows' spread does.
            length = float(np.linalg.norm(self._pooled(images), axis=1).mean()) or 1.0
            self._frequencies = random.standard_normal((design.pooled, design.hidden), np.float32)
            self._frequencies *= _RADIANS / length
            self._phases = 2 * np.pi * random.random(design.hidden, np.float32)

    def __call__(self, images: Any) -> Any:
        """Flat float32 rows in, and rows of features out, on the same device."""
        xp, pooled = namespace(images), self._pooled(images)
        if not self.design.hidden:
            return pooled
        # They are large, so they stay on the device of the last images.
        self._frequencies = move_to(xp, self._frequencies)
        return xp.cos(pooled @ self._frequencies + xp.asarray(self._phases))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_frequencies": to_host(self._frequencies)}

    def state(self) -> dict[str, Any]:
        return {name.strip("_"): to_host(getattr(self, name)) for name in _STATE}

    @classmethod
    def from_state(cls, state: dict[str, Any], design: Design) -> PatchFeatures:
        features = object.__new__(cls)
        vars(features).update({name: state[name.strip("_")] for name in _STATE}, design=design)
        return features

    def _pooled(self, images: Any) -> Any:
        xp, design = namespace(images), self.design
        down, across = map(xp.asarray, map(_windows, design.cells, design.fields.grid))

        def pool(values: Any) -> Any:
            by_row = down @ values.reshape(-1, down.shape[1], across.shape[1] * design.units)
            by_cell = across @ by_row.reshape(-1, across.shape[1], design.units)
            return by_cell.reshape(*values.shape[:2], -1, design.units)

        features = xp.empty((images.shape[0], design.pooled), np.float32)
        for rows, responses in self.responses(images):
            # Each window sums to 1, so the threshold can be taken off after pooling.
            # NumPy's `clip` is several times as fast as its `maximum` with a number.
            above = pool(responses.clip(design.threshold, np.inf))
            below = pool(responses.clip(-np.inf, -design.threshold))
            pooled = xp.concatenate([above, -below], axis=3) - design.threshold
            roots = xp.sqrt(pooled.clip(0, np.inf)).mean(axis=1)
            features[rows] = roots.reshape(-1, design.pooled)
        return features

    def responses(self, images: Any) -> Iterator[tuple[slice, Any]]:
        """A few images at a time: each unit's answer, as (images, views, places, units)."""
        xp, design = namespace(images), self.design
        pixels = np.arange(images.shape[1]).reshape(design.fields.image)
        views = [pixels, pixels[..., ::-1]] if design.mirror else [pixels]
        places = xp.asarray(np.stack([_patches_of(view, design.fields).T for view in views]).copy())
        filters = xp.asarray(self._filters)
        at_once = _RESPONSES_ON_GPU if is_on_gpu(images) else _RESPONSES_ON_HOST
        step = max(1, at_once // (len(views) * design.fields.count * design.units))
        for start in range(0, images.shape[0], step):
            rows = slice(start, start + step)
            yield rows, self._normalised(images[rows].take(places, axis=1)).swapaxes(2, 3) @ filters

    def _whitening(self, patches: np.ndarray) -> np.ndarray:
        """ZCA, scaled so that a response to these patches has a variance of 1 on average."""
        variances, directions = np.linalg.eigh(patches.T.astype(float) @ patches / len(patches))
        if variances.max() <= 0:
            return directions
        gains = (variances + _WHITENING_FLOOR * variances.mean()) ** -0.5
        gains /= np.sqrt((variances * gains**2).mean())
        return (directions * gains) @ directions.T

    def _choose_units(self, patches: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The weights of a cosine SOM, of length 1."""
        # A unit answers to both signs, so a patch and its negative should train the same one.
        signs = np.sign(patches @ random.standard_normal(patches.shape[1]))
        units = random.standard_normal((self.design.units, patches.shape[1]))
        patches = (patches * signs[:, None])[signs != 0]
        if len(patches):
            shape, settling = self.design.map_shape, len(patches) / _TIME_CONSTANTS
            som = SOM(map_shape=shape, time_constant=settling, expansion=1, init=units, n_jobs=1)
            units = som.partial_fit(patches).weights_
        return normalize(units).astype(np.float32)

    def _normalised(self, patches: Any) -> Any:
        """Each patch is a column, which makes these sums and the product after them faster."""
        patches = patches - patches.mean(axis=-2, keepdims=True)
        variances = (patches * patches).mean(axis=-2, keepdims=True)
        return patches * (variances + self._floor) ** -0.5


def _patches_of(image: np.ndarray, fields: Fields) -> np.ndarray:
    """(fields, inputs) of a (C, H, W) array."""
    windows = np.lib.stride_tricks.sliding_window_view(image, fields.patch, axis=(1, 2))
    return windows.transpose(1, 2, 0, 3, 4).reshape(fields.count, fields.inputs)


def _random_patches(
    images: np.ndarray, fields: Fields, count: int, random: np.random.Generator
) -> np.ndarray:
    """Turned and flipped at random, since the first images may all show one class."""
    places = _patches_of(np.arange(images.shape[1]).reshape(fields.image), fields)
    places = places[random.integers(fields.count, size=count)].reshape(count, -1, *fields.patch)
    changes = [lambda p: p[..., ::-1], lambda p: p[..., ::-1, :]]
    changes += [lambda p: p.swapaxes(2, 3)] * (fields.patch[0] == fields.patch[1])
    for change in changes:
        chosen = random.random(count) < 0.5
        places[chosen] = change(places[chosen])
    return images[random.integers(len(images), size=(count, 1)), places.reshape(count, -1)]


def _windows(cells: int, places: int) -> np.ndarray:
    """(cells, places): overlapping Gaussians along one axis, of deviation half a cell."""
    offsets = (np.arange(places) + 0.5) * cells / places - (np.arange(cells)[:, None] + 0.5)
    weights = np.exp(-2 * offsets**2)
    weights[weights < 1e-6] = 0  # Their products would be denormal, and slow.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
