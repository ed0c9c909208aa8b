"""Passes samples through an encoder, batch by batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from dendsom_avalanche import disk
from dendsom_avalanche.data.inputs import Inputs
from dendsom_avalanche.errors import InputError
from dendsom_avalanche.networks.wrappers import cpu_has_bfloat16

# On a CPU, larger batches of images leave the cache, and larger ones of text need more padding.
_BATCH_SIZES = {"cpu": {"images": 16, "text": 32}, "cuda": {"images": 128, "text": 256}}


def extract(
    encode: Callable[[list[Any]], Any], inputs: Inputs, device: str, precision: str
) -> np.ndarray:
    """Return float32 features, of shape (n, features)."""
    if precision == "bfloat16" and device == "cpu" and not cpu_has_bfloat16():
        raise InputError("this processor lacks bfloat16, so it would be slower than float32")
    size, batches = _BATCH_SIZES[device][inputs.modality], []
    with (
        torch.no_grad(),
        torch.autocast(device, torch.bfloat16, enabled=precision == "bfloat16"),
        torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
    ):
        for start in range(0, len(inputs.items), size):
            samples = inputs.decoded(slice(start, start + size))
            features = torch.as_tensor(encode(samples)).float().numpy(force=True)
            if features.ndim != 2 or len(features) != len(samples) or not features.size:
                raise InputError(f"it gave {features.shape} for {len(samples)} samples, not rows")
            if disk.first_non_finite(features) is not None:
                raise InputError("it gave NaN or infinity")
            batches.append(features.copy())  # A view would keep all tokens, or be overwritten.
    return np.concatenate(batches)
