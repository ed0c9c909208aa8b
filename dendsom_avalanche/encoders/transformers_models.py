"""transformers' models of images and of text, with their own processors."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL.Image import Image

from dendsom_avalanche.data.inputs import Modality
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.networks.layers import speed_up_frozen

LOADING = {"trust_remote_code": False, "local_files_only": True}
WEIGHTS = {"use_safetensors": True, "dtype": torch.float32}


def load(folder: Path, modality: Modality, device: str) -> Callable[[list[Any]], torch.Tensor]:
    model = load_model(folder).to(device)
    if modality == "images":
        return _image_encoder(folder, model, device)
    return _text_encoder(folder, model, device)


def load_model(folder: Path) -> Any:
    """Load the model without its head. transformers would fill missing weights at random."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model, report = transformers.AutoModel.from_pretrained(
        folder, output_loading_info=True, **LOADING, **WEIGHTS
    )
    missing = set(report["missing_keys"])
    if hasattr(getattr(model, "pooler", None), "dense"):  # A head of pretraining, often not saved.
        model.pooler, missing = None, {name for name in missing if not name.startswith("pooler.")}
    if model.config.is_encoder_decoder:
        missing = {name for name in missing if not name.startswith("decoder.")}
    if missing:
        raise InputError(f"its weights lack {min(missing)}")
    return model.eval()


def _image_encoder(folder: Path, model: Any, device: str) -> Callable[[list[Image]], torch.Tensor]:
    if model.main_input_name != "pixel_values" and not hasattr(model, "get_image_features"):
        raise InputError("it takes no images, and the samples are images")
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **LOADING)
    forward = getattr(model, "get_image_features", model)
    speed_up_frozen(model.to(memory_format=torch.channels_last))

    def encode(images: list[Image]) -> torch.Tensor:
        output = forward(**processor(images, return_tensors="pt").to(device))
        pooled = getattr(output, "pooler_output", None)
        return output.last_hidden_state[:, 0] if pooled is None else pooled.flatten(1)

    return encode


def _text_encoder(folder: Path, model: Any, device: str) -> Callable[[list[str]], torch.Tensor]:
    if model.main_input_name != "input_ids" and not hasattr(model, "get_text_features"):
        raise InputError("it takes no text, and the samples are text")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="right", **LOADING)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):  # It was made up from the config.
        raise InputError("it has no tokenizer's files")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 512
    options = {"truncation": True, "max_length": min(tokenizer.model_max_length, positions)}
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model

    def encode(texts: list[str]) -> torch.Tensor:
        is_contrastive = hasattr(model, "get_text_features")  # SigLIP pools the last position.
        padding = "max_length" if is_contrastive else "longest"
        tokens = tokenizer(texts, padding=padding, return_tensors="pt", **options).to(device)
        if is_contrastive:
            return model.get_text_features(**tokens).pooler_output
        mask = tokens["attention_mask"][..., None]
        return (encoder(**tokens).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)

    return encode
