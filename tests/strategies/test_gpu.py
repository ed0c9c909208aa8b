"""torch and CuPy together, which only a real GPU can show."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from dendsom_avalanche import DendSOM
from dendsom_avalanche.kernels.devices import as_cupy, cupy
from tests.factories import run_here

pytestmark = pytest.mark.gpu

IMAGES = np.random.default_rng(0).integers(256, size=(3000, 28, 28), dtype=np.uint8)


def test_a_tensor_is_borrowed_and_not_copied():
    tensor = torch.ones(4, 5, device="cuda", requires_grad=True)
    assert as_cupy(tensor).data.ptr == tensor.data_ptr()


@pytest.mark.parametrize("cupy_on_side", [False, True])
@pytest.mark.parametrize("torch_on_side", [False, True])
def test_work_is_ordered_in_both_directions(torch_on_side, cupy_on_side):
    model = DendSOM(random_state=0, device="cuda")
    expected = model.fit(IMAGES).weights_
    source = torch.from_numpy(IMAGES).cuda()
    images = torch.zeros_like(source)
    torch.cuda.synchronize()
    with (
        torch.cuda.stream(torch.cuda.Stream() if torch_on_side else None),
        cupy().cuda.Stream(non_blocking=True) if cupy_on_side else nullcontext(),
    ):
        torch.cuda._sleep(500_000_000)  # The images come late,
        images.copy_(source)
        model.fit(images)
        images.zero_()  # and are wiped at once.
    assert_array_equal(model.weights_, expected)


def test_every_method_scores_on_the_card_as_on_the_host():
    def accuracies(device):
        ends = run_here(scenarios="task", methods="all", device=device)
        return {run.entry.method: result.scores["accuracy"] for run, result in ends}

    assert accuracies("cuda") == pytest.approx(accuracies("cpu"), abs=4)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_resnet_with_augmentation_learns_on_the_card_and_is_repeatable(precision):
    training = {"network": "slim-resnet18", "optimizer": "sgd", "augmentation": "crop-flip"}
    training |= {"precision": precision, "batch_size": 16, "input_mean": [0.3]}
    suite = {"methods": ["online-replay", "er-ace", "mir", "scr"], "training": training}

    def accuracies():
        ends = run_here(scenarios="task", budget="2-epochs", device="cuda", **suite)
        return [result.scores["accuracy"] for _, result in ends]

    assert min(first := accuracies()) > 70
    assert accuracies() == first
