"""Batch normalisation of C-ordered float32 images of shape (N, H, W, channels).

The loops run along whole rows of pixels, so they stay long however few the channels are. For that,
a channel's constants are repeated for each pixel of a row.
"""

import numpy as np

from dendsom_avalanche.kernels.cpu.jit import inlined, kernel


def normalize(
    x: np.ndarray, weight: np.ndarray, bias: np.ndarray, eps: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the output, and an array of the batch's means and variances."""
    y, moments = np.empty_like(x), np.empty((2, len(weight)), np.float32)
    _normalize(_rows(x), weight, bias, eps, _scratch(x), _rows(y), moments)
    return y, moments


def gradients(
    x: np.ndarray, weight: np.ndarray, moments: np.ndarray, eps: float, y_grad: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradients of the input, the weight and the bias."""
    x_grad, weight_grad, bias_grad = map(np.empty_like, (x, weight, weight))
    outputs = _rows(x_grad), weight_grad, bias_grad
    _gradients(_rows(x), weight, moments, eps, _rows(y_grad), _scratch(x), outputs)
    return x_grad, weight_grad, bias_grad


def _rows(images: np.ndarray) -> np.ndarray:
    return images.reshape(-1, images.shape[2] * images.shape[3])


def _scratch(images: np.ndarray) -> np.ndarray:
    return np.zeros((4, images.shape[2] * images.shape[3]), np.float32)


@kernel
def _normalize(
    x: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    eps: float,
    scratch: np.ndarray,
    y: np.ndarray,
    moments: np.ndarray,
) -> None:
    channels, count = len(weight), x.size // len(weight)
    centre, sums, squares = scratch[0], scratch[1], scratch[2]
    for channel in range(channels):  # Any one pixel is near enough the mean that no digits cancel.
        centre[channel::channels] = x[
            len(x) // 3, channels * (len(centre) // channels // 2) + channel
        ]
    for row in range(len(x)):
        for i in range(len(centre)):
            centred = x[row, i] - centre[i]
            sums[i] += centred
            squares[i] += centred * centred
    scale, shift = sums, squares
    for channel in range(channels):
        offset = _total(sums, channel, channels) / count
        variance = max(_total(squares, channel, channels) / count - offset**2, 0.0)
        moments[0, channel], moments[1, channel] = centre[channel] + offset, variance
        centre[channel::channels] = moments[0, channel]
        scale[channel::channels] = weight[channel] / np.sqrt(variance + eps)
        shift[channel::channels] = bias[channel]
    for row in range(len(x)):
        for i in range(len(centre)):
            y[row, i] = (x[row, i] - centre[i]) * scale[i] + shift[i]


@kernel
def _gradients(
    x: np.ndarray,
    weight: np.ndarray,
    moments: np.ndarray,
    eps: float,
    y_grad: np.ndarray,
    scratch: np.ndarray,
    outputs: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    channels, count = len(weight), x.size // len(weight)
    x_grad, weight_grad, bias_grad = outputs
    mean, sums, products, scale = scratch[0], scratch[1], scratch[2], scratch[3]
    for channel in range(channels):
        mean[channel::channels] = moments[0, channel]
    for row in range(len(x)):
        for i in range(len(mean)):
            sums[i] += y_grad[row, i]
            products[i] += y_grad[row, i] * (x[row, i] - mean[i])
    mean_grad, slope = sums, products
    for channel in range(channels):
        std = np.sqrt(moments[1, channel] + eps)
        bias_grad[channel] = _total(sums, channel, channels)
        weight_grad[channel] = _total(products, channel, channels) / std
        mean_grad[channel::channels] = bias_grad[channel] / count
        slope[channel::channels] = weight_grad[channel] / std / count
        scale[channel::channels] = weight[channel] / std
    for row in range(len(x)):
        for i in range(len(mean)):
            through_moments = mean_grad[i] + slope[i] * (x[row, i] - mean[i])
            x_grad[row, i] = (y_grad[row, i] - through_moments) * scale[i]


@inlined
def _total(row: np.ndarray, channel: int, channels: int) -> float:
    """A channel's sum over a row of pixels, in float64."""
    total = 0.0
    for i in range(channel, len(row), channels):
        total += row[i]
    return total
