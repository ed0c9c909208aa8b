"""Features as each library's users compute them. A model is named by its folder.

As a script, it takes MODEL IMAGES DEVICE.
"""

import sys
from functools import cache
from typing import Any

import timm
import torch
from torchvision.datasets import ImageFolder


def usual_timm(name: str, folder: str, device: str) -> torch.Tensor:
    model = _timm_model(name, device)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    # Of 1, 8 and 64, batches of 8 are the fastest on a CPU.
    options = {"batch_size": 128, "num_workers": 4} if device == "cuda" else {"batch_size": 8}
    loader = torch.utils.data.DataLoader(ImageFolder(folder, transform), **options)  # type: ignore[arg-type]
    with torch.inference_mode():
        return torch.cat([model(images.to(device)).cpu() for images, _ in loader])


def usual_sentences(name: str, texts: list[str], device: str) -> Any:
    return _sentence_model(name, device).encode(texts)


@cache
def _timm_model(name: str, device: str) -> Any:
    return timm.create_model(f"local-dir:{name}", pretrained=True, num_classes=0).eval().to(device)


@cache
def _sentence_model(name: str, device: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device=device)


if __name__ == "__main__":
    usual_timm(*sys.argv[1:])
