import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from dendsom_avalanche.strategies.baselines.dense import linear


@pytest.mark.parametrize("rows", [0, 3, 131])
@pytest.mark.parametrize(
    "learning", [(True, True, True), (False, True, True), (True, False, False), (True, True)]
)
def test_outputs_and_gradients_are_torchs_on_either_side_of_the_threshold(rows, learning):
    random = torch.Generator().manual_seed(0)
    shapes = (rows, 301), (203, 301), (203,)
    given = [
        torch.randn(shape, generator=random, requires_grad=learns)
        for shape, learns in zip(shapes, learning, strict=False)
    ]
    error = torch.randn(203, rows, generator=random).T

    def results(layer):
        outputs = layer(*given)
        return outputs, torch.autograd.grad(outputs, [t for t in given if t.requires_grad], error)

    assert_close(results(linear), results(functional.linear), rtol=1e-4, atol=1e-3)
