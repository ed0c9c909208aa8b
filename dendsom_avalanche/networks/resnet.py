"""ResNet-18 for small images (He et al., 2016): a 3x3 stem, and no max pooling."""

import torch
from torch import nn

from dendsom_avalanche.networks.layers import BatchNorm, ChannelsLast, Conv3x3, load_kernels

_MIN_WIDTH = 8  # With fewer channels, oneDNN's strided 1x1 convolution corrupts memory.


def resnet18(channels: int, width: int = 64) -> nn.Sequential:
    """Return the backbone, which ends in global average pooling.

    Parameters
    ----------
    channels : int
        Of the images.
    width : int, default=64
        The channels of the first stage, from 8. There are 8 times as many features. The slim
        network of Lopez-Paz and Ranzato (2017) has 20.
    """
    if width < _MIN_WIDTH:
        raise ValueError(f"width must be at least {_MIN_WIDTH}, not {width}")
    load_kernels()
    layers = [Conv3x3(channels, width), BatchNorm(width), nn.ReLU(inplace=True)]
    for stride in (1, 2, 2, 2):
        layers += [BasicBlock(width, stride), BasicBlock(width * stride, 1)]
        width *= stride
    return nn.Sequential(ChannelsLast(), *layers, _GlobalAveragePool())


class BasicBlock(nn.Module):
    """Two convolutions and a shortcut. A stride of 2 also doubles the channels."""

    def __init__(self, inputs: int, stride: int) -> None:
        super().__init__()
        outputs = inputs * stride
        self.conv1, self.bn1 = Conv3x3(inputs, outputs, stride), BatchNorm(outputs)
        self.conv2, self.bn2 = Conv3x3(outputs, outputs), BatchNorm(outputs)
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut += nn.Sequential(
                nn.Conv2d(inputs, outputs, 1, stride, bias=False), BatchNorm(outputs)
            )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return residual.add_(self.shortcut(x)).relu_()


class _GlobalAveragePool(nn.Module):
    """`AdaptiveAvgPool2d` has no deterministic gradient on a GPU."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.mean(dim=(2, 3))
