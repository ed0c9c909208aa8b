"""timm's models, with their evaluation transform. The features are the classifier's input."""

from collections.abc import Callable
from pathlib import Path

import timm
import torch
from PIL.Image import Image
from torch.fx.experimental.optimization import fuse

from dendsom_avalanche.data.inputs import Modality
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.networks.layers import speed_up_frozen


def load(folder: Path, modality: Modality, device: str) -> Callable[[list[Image]], torch.Tensor]:
    if modality != "images":
        raise InputError("it takes images, and the samples are text")
    model = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0).eval()
    config = timm.data.resolve_model_data_config(model)
    to_bytes = timm.data.create_transform(**config, normalize=False)
    channels, _, width = config["input_size"]
    mode = "L" if channels == 1 else "RGB"
    # Repeated along a row, since broadcasting over three values is slow.
    mean, std = (255 * torch.tensor([config[n]] * width, device=device) for n in ("mean", "std"))
    if isinstance(model, timm.models.ResNet):  # Others may not be traceable.
        model = fuse(model, inplace=True)  # Folds batch normalisation into the convolutions.
    speed_up_frozen(model.to(device, memory_format=torch.channels_last))

    def encode(images: list[Image]) -> torch.Tensor:
        pixels = torch.stack([to_bytes(image.convert(mode)).permute(1, 2, 0) for image in images])
        return model(pixels.to(device).float().sub_(mean).div_(std).permute(0, 3, 1, 2))

    return encode
