"""A linear layer whose large products on an x86 CPU go to oneDNN.

Torch gives float32 products to MKL, which leaves AVX-512 unused on AMD's processors and so takes
twice as long. Torch's public ways to oneDNN lose that gain in changes of layout, so this calls a
private operator. pyproject.toml bounds torch's version for it.
"""

from typing import Any

import torch
from torch import nn

_MIN_MULTIPLICATIONS = 1 << 22  # Below this, the calls cost more than they save.
_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


class Dense(nn.Linear):
    """`torch.nn.Linear`, with the same parameters, and faster on a CPU with AVX-512."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return linear(x, self.weight, self.bias)


def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    large = x.ndim == 2 and len(x) * weight.numel() >= _MIN_MULTIPLICATIONS
    if _HAS_AVX512 and large and x.is_cpu and x.dtype == torch.float32:
        return OneDNNLinear.apply(x, weight, bias)
    return nn.functional.linear(x, weight, bias)


class OneDNNLinear(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        return _product(x, weight, bias)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        ctx.save_for_backward(*inputs[:2])

    @staticmethod
    def backward(ctx: Any, grad_output: torch.Tensor) -> Any:
        (x, weight), (needs_x, needs_weight, needs_bias) = ctx.saved_tensors, ctx.needs_input_grad
        # The private operator has no derivative, so `create_graph=True` needs torch's own.
        product = nn.functional.linear if torch.is_grad_enabled() else _product
        return (
            product(grad_output, weight.T) if needs_x else None,
            product(grad_output.T, x.T) if needs_weight else None,
            grad_output.sum(dim=0) if needs_bias else None,
        )


def _product(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> Any:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
