"""Where a batch SOM starts: on the first two principal components of some of the samples."""

import math

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from dendsom_avalanche.kernels import Layout
from dendsom_avalanche.kernels.devices import namespace, to_host
from dendsom_avalanche.learners.samples import as_float
from dendsom_avalanche.learners.type_aliases import Matrix

_PROBE_ROWS, _PROBE_VALUES = 1000, 1 << 24
_FAR_FROM_ZERO = 10  # Deviations. Beyond that, float32 products lose digits that matter.


class Start:
    """Has the initial weights `plane`, the largest `variance`, and an `origin` to subtract."""

    def __init__(self, samples: Matrix, layout: Layout, seed: int) -> None:
        rows = _some_rows(samples, layout.fields.inputs, seed)
        rows = normalize(rows) if layout.cosine else rows
        mean = rows.mean(axis=0)
        centred = (rows - mean) / math.sqrt(len(rows))
        _, deviations, directions = randomized_svd(centred, min(2, *rows.shape), random_state=0)
        self.variance = float(deviations[0] ** 2) or 1.0
        is_far = np.linalg.norm(mean) > _FAR_FROM_ZERO * np.linalg.norm(centred)
        self.origin = mean * (is_far and not layout.cosine)
        # The map's longer side follows the first component, for two deviations each way.
        sides = (np.linspace(-2, 2, side) * (side > 1) for side in layout.map_shape)
        positions = np.stack(np.meshgrid(*sides, indexing="ij"), axis=2).reshape(-1, 2)
        if layout.map_shape[1] > layout.map_shape[0]:
            positions = positions[:, ::-1]
        self.plane = mean + positions[:, : len(deviations)] * deviations @ directions


def _some_rows(samples: Matrix, inputs: int, seed: int) -> np.ndarray:
    size = min(samples.shape[0], _PROBE_ROWS, max(_PROBE_VALUES // inputs, 16))
    chosen = np.sort(np.random.default_rng(seed).choice(samples.shape[0], size, replace=False))
    if sparse.issparse(samples):
        return as_float(samples[chosen].toarray(), np.float64)
    rows = to_host(samples[namespace(samples).asarray(chosen)])
    return as_float(rows.reshape(size, -1), np.float64)
