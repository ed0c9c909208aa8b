"""Layers for images. The convolution and batch normalisation use our kernels on a CPU.

They have the parameters and the results of torch's layers, up to rounding. On a GPU, under
autocast, and within `torch.func` or `torch.compile`, they are torch's layers.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import nn

from dendsom_avalanche.kernels.cpu import batch_norm, winograd

_MIN_PIXELS = 128  # With fewer in a batch, transforming the weights costs more than it saves.


class ChannelsLast(nn.Module):
    """Puts images in the memory format in which convolution and pooling are fastest.

    Weights keep the usual format, since plugins such as Avalanche's A-GEM flatten them by `view`.
    """

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return images.to(memory_format=torch.channels_last)


class Conv3x3(nn.Conv2d):
    """A 3x3 convolution with padding 1 and no bias. With stride 1 it uses Winograd's algorithm."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, 3, stride, padding=1, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if _suits_winograd(self, x) and x.numel() >= _MIN_PIXELS * self.in_channels:
            return _Winograd.apply(x, self.weight)
        return super().forward(x)


def speed_up_frozen(model: nn.Module) -> None:
    """Let a model that is never trained again use Winograd's algorithm wherever that applies."""
    for conv in model.modules():
        if type(conv) is nn.Conv2d:
            filters = cache(partial(_filters_of, conv))
            conv.forward = partial(_frozen_forward, conv, filters)  # type: ignore[method-assign]


def _filters_of(conv: nn.Conv2d) -> np.ndarray:
    return winograd.to_filters(conv.weight.contiguous().numpy(force=True))


def _frozen_forward(
    conv: nn.Conv2d, filters: Callable[[], np.ndarray], x: torch.Tensor
) -> torch.Tensor:
    if not _suits_winograd(conv, x):
        return nn.Conv2d.forward(conv, x)
    y = _as_tensor(winograd.convolve(_as_array(x), filters()))
    return y if conv.bias is None else y.add_(conv.bias[:, None, None])


class BatchNorm(nn.BatchNorm2d):
    """`torch.nn.BatchNorm2d` with its defaults, and faster in training on few channels."""

    weight: nn.Parameter
    running_mean: torch.Tensor
    running_var: torch.Tensor
    num_batches_tracked: torch.Tensor

    def __init__(self, channels: int) -> None:
        super().__init__(channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        count, momentum = x.numel() // self.num_features, self.momentum
        is_usual = self.training and self.track_running_stats and count > 1
        if not (is_usual and momentum is not None and _suits_kernels(x, self.weight)):
            return super().forward(x)
        y, (mean, variance) = _Normalization.apply(x, self.weight, self.bias, self.eps)
        self.running_mean.lerp_(mean, momentum)
        self.running_var.lerp_(variance * (count / (count - 1)), momentum)
        self.num_batches_tracked += 1
        return y


def load_kernels() -> None:
    """Compile or load the layers' kernels, so that the first step's time does not include that."""
    x, ones = np.ones((1, 4, 4, 8), np.float32), np.ones(8, np.float32)
    winograd.gradients(x, winograd.to_filters(np.ones((8, 8, 3, 3), np.float32)), x)
    batch_norm.gradients(x, ones, batch_norm.normalize(x, ones, ones, 1.0)[1], 1.0, x)


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        ctx.filters = winograd.to_filters(weight.contiguous().numpy(force=True))
        ctx.save_for_backward(x, weight)
        return _as_tensor(winograd.convolve(_as_array(x), ctx.filters))

    @staticmethod
    def backward(ctx: Any, y_grad: torch.Tensor) -> Any:
        x, weight = ctx.saved_tensors
        if torch.is_grad_enabled():
            return _differentiable(partial(torch.conv2d, padding=1), (x, weight), y_grad)
        x_grad, weight_grad = winograd.gradients(_as_array(x), ctx.filters, _as_array(y_grad))
        return _as_tensor(x_grad), torch.from_numpy(weight_grad)


class _Normalization(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, eps: float
    ) -> tuple[torch.Tensor, ...]:
        affine = weight.numpy(force=True), bias.numpy(force=True)
        y, ctx.moments = batch_norm.normalize(_as_array(x), *affine, eps)
        ctx.eps, moments = eps, torch.from_numpy(ctx.moments)
        ctx.save_for_backward(x, weight, bias)
        ctx.mark_non_differentiable(moments)
        return _as_tensor(y), moments

    @staticmethod
    def backward(ctx: Any, y_grad: torch.Tensor, _: torch.Tensor) -> Any:
        x, weight, bias = ctx.saved_tensors
        if torch.is_grad_enabled():

            def normalize(x: torch.Tensor, weight: Any, bias: Any) -> torch.Tensor:
                return nn.functional.batch_norm(x, None, None, weight, bias, True, eps=ctx.eps)

            return *_differentiable(normalize, (x, weight, bias), y_grad), None
        x_grad, *others = batch_norm.gradients(
            _as_array(x), weight.numpy(force=True), ctx.moments, ctx.eps, _as_array(y_grad)
        )
        return _as_tensor(x_grad), *map(torch.from_numpy, others), None


def _differentiable(
    function: Callable[..., torch.Tensor], inputs: Sequence[torch.Tensor], y_grad: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    """Gradients by torch's own operators, since `create_graph=True` differentiates them again."""
    return torch.func.vjp(function, *inputs)[1](y_grad)


def _suits_winograd(conv: nn.Conv2d, x: torch.Tensor) -> bool:
    return (
        _suits_kernels(x, conv.weight)
        and (conv.kernel_size, conv.groups, conv.padding_mode) == ((3, 3), 1, "zeros")
        and conv.stride == conv.padding == conv.dilation == (1, 1)
        and min(conv.weight.shape[:2]) >= winograd.MIN_CHANNELS
        and min(x.shape[2:]) >= 3
    )


def _suits_kernels(x: torch.Tensor, weight: torch.Tensor) -> bool:
    return (
        not torch.compiler.is_compiling()
        and x.is_cpu
        and x.ndim == 4
        and x.dtype == weight.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and not torch._C._are_functorch_transforms_active()
    )


def _as_array(images: torch.Tensor) -> np.ndarray:
    return np.ascontiguousarray(images.numpy(force=True).transpose(0, 2, 3, 1))


def _as_tensor(images: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(images.transpose(0, 3, 1, 2))
