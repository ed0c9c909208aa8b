"""The networks of `--set network=`."""

import math
from collections.abc import Iterator

from torch import nn

from dendsom_avalanche.networks import convolutional, perceptron, resnet18
from dendsom_avalanche.registry import Network, Problem, hookimpl

HIDDEN = 400


def _mlp(problem: Problem) -> nn.Module:
    return perceptron(math.prod(problem.sample_shape), HIDDEN)


def _conv(problem: Problem) -> nn.Module:
    return convolutional(problem.sample_shape, HIDDEN)


@hookimpl
def dendsom_networks() -> Iterator[Network]:
    yield Network(name="mlp", summary="Two hidden layers of 400 ReLUs", build=_mlp)
    yield Network(
        name="conv",
        summary="Three convolutions with max pooling, and 400 ReLUs",
        build=_conv,
        needs_images=True,
    )
    yield Network(
        name="slim-resnet18",
        summary="ResNet-18 with 20 to 160 channels, as in online benchmarks",
        build=lambda problem: resnet18(problem.sample_shape[0], width=20),
        needs_images=True,
    )
    yield Network(
        name="resnet18",
        summary="ResNet-18 with a 3x3 stem, for small images",
        build=lambda problem: resnet18(problem.sample_shape[0]),
        needs_images=True,
    )
