"""Modules that wrap a backbone, so that its copies and its direct callers behave alike."""

from collections.abc import Sequence

import torch
from torch import nn


class Standardized(nn.Module):
    """Gives a module `(x - mean) / std`, with one value of each or one for each channel."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, module: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.module = module
        self.register_buffer("mean", torch.tensor(mean, dtype=torch.float32))
        self.register_buffer("std", torch.tensor(std, dtype=torch.float32))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        shape = -1, *[1] * (x.ndim - 2)
        return self.module((x - self.mean.view(shape)) / self.std.view(shape))


class Autocast(nn.Module):
    """Runs a module in bfloat16 where torch finds that safe, and returns float32."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        with torch.autocast(x.device.type, torch.bfloat16):
            return self.module(x).float()
