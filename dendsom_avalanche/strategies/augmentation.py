"""Augmentation of whole batches on their device, with separate draws for each image.

The draws come from a CPU generator, so a seed gives the same ones on every device.
"""

import math
from collections.abc import Callable

import torch
from torch.nn.functional import affine_grid, grid_sample, pad

from dendsom_avalanche.data.images import LUMA


def crop_flip(images: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Pad with zeros by an eighth of the side, which is 4 for CIFAR, crop, and mirror half."""
    count, _, height, width = images.shape
    margin = max(min(height, width) // 8, 1)
    top, left = torch.randint(2 * margin + 1, (2, count, 1), generator=generator)
    mirrored = torch.rand(count, 1, generator=generator) < 0.5
    rows, columns = top + torch.arange(height), left + torch.arange(width)
    columns = torch.where(mirrored, columns.flip(1), columns)
    indices = torch.arange(count)[:, None, None], rows[:, :, None], columns[:, None]
    pixels = pad(images, [margin] * 4).permute(0, 2, 3, 1)
    return pixels[tuple(index.to(images.device) for index in indices)].permute(0, 3, 1, 2)


def simclr(images: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """A resized crop, a mirror image, colour jitter and grey, with the strengths of SCR.

    The crop has 20 to 100% of the area. Four in five images get brightness, contrast and
    saturation within 40%, and hue within a tenth of a turn. One in five turns grey.
    """

    def uniform(low: float = 0, high: float = 1) -> torch.Tensor:
        draws = low + (high - low) * torch.rand(len(images), 1, 1, 1, generator=generator)
        return draws.to(images.device)

    area, aspect = uniform(0.2, 1), uniform(math.log(3 / 4), math.log(4 / 3)).exp()
    width, height = (area * aspect).sqrt().clamp(max=1), (area / aspect).sqrt().clamp(max=1)
    x, y, zero = uniform(-1, 1) * (1 - width), uniform(-1, 1) * (1 - height), 0 * area
    width = torch.where(uniform() < 0.5, -width, width)
    boxes = torch.cat([width, zero, x, zero, height, y], dim=1).view(-1, 2, 3)
    grid = affine_grid(boxes, list(images.shape), align_corners=False)
    cropped = grid_sample(images, grid, padding_mode="border", align_corners=False)

    jittered = (cropped * uniform(0.6, 1.4)).clamp(0, 1)
    mean = _grey(jittered).mean(dim=(2, 3), keepdim=True)
    jittered = mean.lerp(jittered, uniform(0.6, 1.4)).clamp(0, 1)
    if images.shape[1] == 3:
        jittered = _grey(jittered).lerp(jittered, uniform(0.6, 1.4)).clamp(0, 1)
        jittered = _rotate_hue(jittered, math.tau * uniform(-0.1, 0.1)).clamp(0, 1)
    coloured = torch.where(uniform() < 0.8, jittered, cropped)
    return torch.where(uniform() < 0.2, _grey(coloured), coloured)


AUGMENTATIONS: dict[str, Callable[[torch.Tensor, torch.Generator], torch.Tensor]] = {
    "none": lambda images, _: images,
    "crop-flip": crop_flip,
    "simclr": simclr,
}


def _grey(images: torch.Tensor) -> torch.Tensor:
    if images.shape[1] != 3:
        return images.mean(dim=1, keepdim=True)
    return (images * images.new_tensor(LUMA)[:, None, None]).sum(dim=1, keepdim=True)


def _rotate_hue(images: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
    """Rotate each colour about the grey axis of RGB space, by Rodrigues' formula."""
    axial = images.mean(dim=1, keepdim=True)
    across = (images.roll(1, dims=1) - images.roll(-1, dims=1)) / math.sqrt(3)
    return axial + (images - axial) * angles.cos() + across * angles.sin()
