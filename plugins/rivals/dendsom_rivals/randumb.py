"""RanDumb: linear discriminant analysis on random Fourier features of the pixels."""

import math
from collections.abc import Iterator

import numpy as np

from dendsom_avalanche import StreamingLDA

_CHUNK_SAMPLES = 2048


class RanDumb:
    """Streaming LDA with OAS shrinkage, on random Fourier features of the standardised pixels.

    Each channel is standardised by its mean and standard deviation in the first batch. The state
    takes 2.7 GB at 25,000 features, and solving for the classifier needs up to 5 GB more.

    Parameters
    ----------
    shape : tuple of int
        The shape of one sample.
    features : int
        The number of random Fourier features.
    bandwidth : float
        The Gaussian kernel's gamma, times the number of values in a sample.
    mirror : bool
        Whether to train on the horizontal flip of each image too.
    seed : int
        Seeds the random features.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels seen so far, sorted.

    References
    ----------
    .. [1] Prabhu et al., arXiv:2402.08823.
    """

    def __init__(
        self, shape: tuple[int, ...], *, features: int, bandwidth: float, mirror: bool, seed: int
    ) -> None:
        self._shape = shape if len(shape) == 3 else (1, 1, *shape)
        self._mirror, inputs, rng = mirror, math.prod(shape), np.random.default_rng(seed)
        self._frequencies = rng.standard_normal((inputs, features), np.float32)
        self._frequencies *= math.sqrt(2 * bandwidth / inputs)
        self._phases = 2 * math.pi * rng.random(features, np.float32)
        self._lda = StreamingLDA(shrinkage="oas")

    @property
    def classes_(self) -> np.ndarray:
        """The labels seen so far, sorted."""
        return self._lda.classes_

    def partial_fit(self, X: np.ndarray, y: np.ndarray) -> None:
        """Train on one batch.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The samples, as float32.
        y : ndarray of shape (n_samples,)
            The labels.
        """
        images = X.reshape(-1, *self._shape)
        if not hasattr(self, "classes_"):
            self._mean = images.mean(axis=(0, 2, 3), keepdims=True)
            std = images.std(axis=(0, 2, 3), keepdims=True)
            self._std = np.where(std > 0, std, 1)
        for view in [images, images[..., ::-1]] if self._mirror else [images]:
            for rows, features in self._features(view):
                self._lda.partial_fit(features, y[rows])

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return the scores of `StreamingLDA.decision_function`.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            The samples, as float32.

        Returns
        -------
        ndarray of shape (n_samples, n_classes), or (n_samples,) with two classes
        """
        chunks = self._features(X.reshape(-1, *self._shape))
        return np.concatenate([self._lda.decision_function(features) for _, features in chunks])

    def _features(self, images: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        for start in range(0, len(images), _CHUNK_SAMPLES):
            rows = slice(start, start + _CHUNK_SAMPLES)
            standardised = (images[rows] - self._mean) / self._std
            angles = standardised.reshape(len(standardised), -1) @ self._frequencies
            angles += self._phases
            yield rows, np.cos(angles, out=angles)
