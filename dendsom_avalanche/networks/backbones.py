"""The built-in backbones."""

import math

from torch import nn

from dendsom_avalanche.networks.dense import Dense
from dendsom_avalanche.networks.layers import ChannelsLast


def perceptron(inputs: int, hidden: int) -> nn.Sequential:
    """Two hidden layers of ReLUs."""
    return nn.Sequential(
        nn.Flatten(), Dense(inputs, hidden), nn.ReLU(), Dense(hidden, hidden), nn.ReLU()
    )


def convolutional(shape: tuple[int, ...], hidden: int) -> nn.Sequential:
    """Three stages that each halve the image, and one hidden layer.

    There is no batch normalisation: its statistics would forget in a way that no method addresses.
    """
    channels, *sides = shape
    layers: list[nn.Module] = [ChannelsLast()]
    for width in (32, 64, 64):
        layers += [nn.Conv2d(channels, width, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True)]
        layers.append(nn.ReLU())
        channels, sides = width, [math.ceil(side / 2) for side in sides]
    features = channels * math.prod(sides)
    return nn.Sequential(*layers, nn.Flatten(), Dense(features, hidden), nn.ReLU())
