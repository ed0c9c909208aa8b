from copy import deepcopy

import numpy as np
import pytest
import torch
from avalanche.models import SlimResNet18
from torch import nn
from torch.testing import assert_close

from dendsom_avalanche.kernels.cpu import winograd
from dendsom_avalanche.networks import resnet18, wrappers
from dendsom_avalanche.networks.layers import BatchNorm, Conv3x3


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def error(found, expected):
    return float(((found - expected).norm() / expected.norm()).detach())


def outputs_and_gradients(layer, x, y_grad):
    x = x.clone().requires_grad_()
    y = layer(x)
    return y, *torch.autograd.grad(y, [x, *layer.parameters()], y_grad)


def test_winograd_equals_the_sum_over_the_window():
    random = np.random.default_rng(0)
    x, weight = (random.normal(size=s).astype("f") for s in [(2, 5, 7, 9), (11, 9, 3, 3)])
    padded = np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))
    expected = np.einsum("nhwcij,kcij->nhwk", windows, weight)
    assert winograd.convolve(x, winograd.to_filters(weight)) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    ("shape", "outputs"),
    [((9, 20, 32, 32), 20), ((5, 9, 7, 10), 13), ((16, 8, 3, 3), 8), ((1, 17, 70, 69), 24)],
)
def test_a_convolution_and_its_gradients_are_torchs(shape, outputs):
    layer, x = Conv3x3(shape[1], outputs), torch.randn(shape)
    y_grad = torch.randn(shape[0], outputs, *shape[2:])
    found = outputs_and_gradients(layer, x, y_grad)
    assert "Winograd" in found[0].grad_fn.name()
    expected = outputs_and_gradients(layer.double(), x.double(), y_grad.double())
    assert max(map(error, found, expected, strict=True)) < 1e-5


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("shape", [(9, 20, 32, 32), (2, 3, 1, 1), (1, 7, 5, 3)])
def test_batch_norm_and_its_gradients_and_statistics_are_torchs(shape, offset):
    ours, theirs = BatchNorm(shape[1]), nn.BatchNorm2d(shape[1]).double()
    for values in ours.parameters():
        nn.init.normal_(values)
    theirs.load_state_dict(ours.state_dict())
    x, y_grad = torch.randn(shape) + offset, torch.randn(shape)
    found = outputs_and_gradients(ours, x, y_grad)
    assert "Normalization" in found[0].grad_fn.name()
    expected = outputs_and_gradients(theirs, x.double(), y_grad.double())
    tolerance = 2e-3 if offset else 2e-5  # float32 rounds the mean itself.
    for pair in zip([*found, *ours.buffers()], [*expected, *theirs.buffers()], strict=True):
        assert_close(*pair, rtol=tolerance, atol=tolerance * 10, check_dtype=False)


def test_second_derivatives_and_torch_func_work():
    model, x = nn.Sequential(Conv3x3(8, 8), BatchNorm(8), nn.Tanh()), torch.randn(4, 8, 6, 6)

    def curvature(model, x):
        first = torch.autograd.grad(model(x).pow(3).sum(), model.parameters(), create_graph=True)
        return torch.autograd.grad(sum(g.square().sum() for g in first), model.parameters())

    expected = curvature(deepcopy(model).double(), x.double())
    assert max(map(error, curvature(model, x), expected, strict=True)) < 1e-4
    assert_close(torch.func.vmap(model[0])(x[None])[0], model[0](x), atol=1e-4, rtol=0)


def test_the_slim_resnet_is_avalanches():
    ours, stock = resnet18(3, width=20), SlimResNet18(10)
    stock.linear = nn.Identity()
    ours.load_state_dict(dict(zip(ours.state_dict(), stock.state_dict().values(), strict=True)))
    x = torch.rand(8, 3, 32, 32)
    assert error(ours(x), stock(x)) < 1e-4
    assert error(ours.eval()(x), stock.eval()(x)) < 1e-4


@pytest.mark.parametrize(("width", "weights"), [(20, 1_093_140), (64, 11_168_832)])
def test_the_resnets_sizes(width, weights):
    assert sum(values.numel() for values in resnet18(3, width).parameters()) == weights


def test_standardizing_by_hand():
    layer = wrappers.Standardized(nn.Flatten(), [0.5, 0], [0.25])
    assert layer(torch.tensor([[[[1.0, 0]], [[1, 0]]]])).tolist() == [[2, -2, 4, 0]]


def test_emulated_bfloat16_rounds_as_torchs_does(monkeypatch):
    layer, x = Conv3x3(8, 8), torch.randn(4, 8, 6, 6)
    y_grad = torch.randn_like(x)
    exact = outputs_and_gradients(layer, x, y_grad)
    results = []
    for has_hardware in (False, True):
        monkeypatch.setattr(wrappers, "cpu_has_bfloat16", lambda has=has_hardware: has)
        results.append(outputs_and_gradients(wrappers.Autocast(layer), x, y_grad))
    emulated, native = results
    assert error(emulated[0], native[0]) < 3e-4 < 1e-3 < error(emulated[0], exact[0])
    for values, expected in zip(emulated, exact, strict=True):
        assert torch.equal(values, values.bfloat16().float())
        assert error(values, expected) < 1e-2


def test_weights_and_gradients_can_be_flattened_by_view():
    model = resnet18(3, width=8)
    model(torch.rand(8, 3, 16, 16)).sum().backward()
    assert all(
        values.is_contiguous() and values.grad.is_contiguous() for values in model.parameters()
    )
