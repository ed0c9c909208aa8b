import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from dendsom_avalanche.networks.dense import OneDNNLinear, linear


def one_dnn(x, weight, bias=None):
    """`linear` takes this path only with AVX-512, but the private operator works without."""
    return OneDNNLinear.apply(x, weight, bias)


@pytest.mark.parametrize(
    ("layer", "rows"), [(linear, 0), (linear, 3), (linear, 131), (one_dnn, 131)]
)
@pytest.mark.parametrize(
    "learning", [(True, True, True), (False, True, True), (True, False, False), (True, True)]
)
def test_outputs_and_gradients_are_torchs_on_either_side_of_the_threshold(layer, rows, learning):
    random = torch.Generator().manual_seed(0)
    shapes = (rows, 301), (203, 301), (203,)
    given = [
        torch.randn(shape, generator=random, requires_grad=learns)
        for shape, learns in zip(shapes, learning, strict=False)
    ]
    error = torch.randn(203, rows, generator=random).T

    def results(function):
        outputs = function(*given)
        return outputs, torch.autograd.grad(outputs, [t for t in given if t.requires_grad], error)

    assert_close(results(layer), results(functional.linear), rtol=1e-4, atol=1e-3)


def test_second_derivatives_and_per_sample_gradients_are_torchs():
    random = torch.Generator().manual_seed(0)
    x, weight = (torch.randn(shape, generator=random) for shape in [(4, 5), (3, 5)])

    def results(function):
        def loss(weight, x):
            return function(x, weight, torch.ones(3)).tanh().square().sum()

        learnt = weight.clone().requires_grad_()
        [gradient] = torch.autograd.grad(loss(learnt, x), learnt, create_graph=True)
        per_sample = torch.vmap(torch.func.grad(loss), (None, 0))(weight, x[:, None])
        return torch.autograd.grad(gradient.square().sum(), learnt), per_sample

    assert_close(results(one_dnn), results(functional.linear), rtol=1e-4, atol=1e-4)
