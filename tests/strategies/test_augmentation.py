import math

import pytest
import torch
from torch.nn.functional import pad

from dendsom_avalanche.strategies.augmentation import _rotate_hue, crop_flip, simclr


def generator():
    return torch.Generator().manual_seed(0)


def test_crop_flip_gives_each_of_the_162_shifts_and_mirrorings_and_nothing_else():
    image = torch.rand(3, 32, 32, generator=generator())
    padded = pad(image, [4] * 4)
    crops = [padded[:, top : top + 32, left : left + 32] for top in range(9) for left in range(9)]
    expected = {view.numpy().tobytes() for crop in crops for view in (crop, crop.flip(2))}
    found = crop_flip(image.expand(2000, -1, -1, -1), generator())
    assert {view.numpy().tobytes() for view in found} == expected


@pytest.mark.parametrize("augment", [crop_flip, simclr])
@pytest.mark.parametrize("shape", [(1, 8, 8), (3, 9, 20), (2, 5, 6)])
def test_images_keep_their_shape_range_and_place_in_the_batch(augment, shape):
    images = torch.stack([torch.zeros(shape), torch.ones(shape)] * 20)
    before, found = images.clone(), augment(images, generator())
    assert torch.equal(images, before)
    assert found.shape == images.shape
    assert not found[::2].any()
    assert 0.3 < found[1::2].mean() <= found.max() <= 1 + 1e-6


def test_simclrs_shares_of_grey_jittered_and_mirrored_images():
    colour = torch.tensor([0.5, 0.3, 0.2])
    found = simclr(colour.view(1, 3, 1, 1).expand(4000, 3, 4, 4), generator())[:, :, 0, 0]
    assert (found.std(dim=1) < 1e-6).float().mean() == pytest.approx(0.2, abs=0.03)
    assert ((found - colour).norm(dim=1) < 1e-6).float().mean() == pytest.approx(0.16, abs=0.03)
    ramps = simclr(torch.linspace(0.3, 0.6, 16).expand(1000, 1, 16, 16), generator())[:, 0, 0]
    assert (ramps[:, 0] > ramps[:, -1]).float().mean() == pytest.approx(0.5, abs=0.06)


def test_a_third_of_a_turn_makes_red_green():
    red, third = torch.tensor([1.0, 0, 0]).view(1, 3, 1, 1), torch.tensor(math.tau / 3)
    assert _rotate_hue(red, third).flatten().tolist() == pytest.approx([0, 1, 0], abs=1e-6)
