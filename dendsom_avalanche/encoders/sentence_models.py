"""sentence-transformers' models, with their own pooling and normalisation."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from dendsom_avalanche.data.inputs import Modality
from dendsom_avalanche.encoders.transformers_models import LOADING, WEIGHTS, load_model
from dendsom_avalanche.errors import InputError


def load(folder: Path, modality: Modality, device: str) -> Callable[[list[Any]], torch.Tensor]:
    for module in json.loads((folder / "modules.json").read_bytes()):
        if not (folder / module["path"]).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"its module {module['path']} lies outside its folder")
        if module["type"].endswith(".Transformer"):
            load_model(folder / module["path"])  # Only to check that no weights are missing.
    model = SentenceTransformer(str(folder), device=device, model_kwargs=dict(WEIGHTS), **LOADING)
    if not model.supports("image" if modality == "images" else "text"):
        raise InputError(f"it takes no {modality}, and the samples are {modality}")
    return lambda samples: model.encode(
        samples, batch_size=len(samples), convert_to_tensor=True, show_progress_bar=False
    )
