"""Modules that wrap a backbone, so that its copies and its direct callers behave alike."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import torch
from torch import nn
from torch.overrides import TorchFunctionMode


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
        emulated = x.is_cpu and not cpu_has_bfloat16()
        with (
            torch.autocast(x.device.type, torch.bfloat16),
            _EmulatedConvolutions() if emulated else nullcontext(),
        ):
            return self.module(x).float()


class _EmulatedConvolutions(TorchFunctionMode):
    """Rounds a convolution's inputs and output to bfloat16, and sums in float32, as hardware does.

    Without that hardware, torch's own bfloat16 convolution takes over ten times as long.
    """

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is not torch.conv2d:
            return func(*args, **kwargs or {})
        rounded: Any = [each.bfloat16().float() if torch.is_tensor(each) else each for each in args]
        with torch.autocast("cpu", enabled=False):
            return func(*rounded, **kwargs or {}).bfloat16()


@cache
def cpu_has_bfloat16() -> bool:
    return any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
