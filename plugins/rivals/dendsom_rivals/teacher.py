"""PEC's convolutional teacher, computed in blocks of channels that fit in the CPU cache.

It has a hundred times the channels of a student, so one image's activations would take 24 MB.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

_CHANNELS_PER_BLOCK = 128


class ConvolutionalTeacher:
    """Computes the outputs of a frozen, untrained `pec.convolutional_network`."""

    def __init__(self, network: nn.Sequential, shape: tuple[int, ...]) -> None:
        layers: list[Any] = list(network)  # `nn.Sequential` does not record its layers' types.
        convolution, norm, _, pool, _, last = layers
        self._filters, self._eps = convolution.weight.flatten(1).T.contiguous().numpy(), norm.eps
        self._weight, self._bias = last.weight.numpy(), last.bias.numpy()
        self._rows, self._columns = (
            nn.functional.adaptive_avg_pool1d(torch.eye(side), pool.output_size).T.numpy()
            for side in shape[1:]
        )

    def __call__(self, images: torch.Tensor) -> torch.Tensor:
        pooled = np.stack([self._pooled(image) for image in images])
        return torch.from_numpy(pooled.reshape(len(images), -1) @ self._weight.T + self._bias)

    def _pooled(self, image: torch.Tensor) -> np.ndarray:
        # A channel's mean and variance follow from those of the patches, so normalising the
        # channels is centring the patches and scaling the filters.
        patches = nn.functional.unfold(image, 3, padding=1).T.contiguous().numpy()
        patches -= patches.mean(axis=0)
        covariance = patches.T @ patches / len(patches)
        variances = (covariance @ self._filters * self._filters).sum(axis=0)
        filters = self._filters / np.sqrt(variances + self._eps)
        (cells, height), width = self._rows.shape, self._columns.shape[1]
        blocks = []
        for start in range(0, filters.shape[1], _CHANNELS_PER_BLOCK):
            activations = patches @ filters[:, start : start + _CHANNELS_PER_BLOCK]
            torch.from_numpy(activations).relu_()  # Several times as fast as np.maximum.
            pooled_rows = self._rows @ activations.reshape(height, -1)
            blocks.append(self._columns @ pooled_rows.reshape(cells, width, -1))
        return np.concatenate(blocks, axis=2).transpose(2, 0, 1)
