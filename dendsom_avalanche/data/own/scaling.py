"""Chooses how a user's values are scaled. docs/own-data.md has the evidence for the rule."""

import numpy as np

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.preprocessing import Preprocessing

_MID_GREY = 128


def fit_scaling(selection: Preprocessing, train_x: np.ndarray) -> Preprocessing:
    """Add scaling to `selection`, from training samples whose features are already selected."""
    if train_x.ndim > 2:
        return _fit_image_scaling(selection, train_x)
    low, high = train_x.min(axis=0).astype(np.float64), train_x.max(axis=0).astype(np.float64)
    with np.errstate(over="ignore"):
        span = high - low
    if not np.isfinite(span).all():
        raise InputError("its values span more than float64 holds")
    # Signed columns, such as embeddings, are centred: a shared offset slows gradient descent.
    signed = (low < 0) & (high > 0)
    offset = np.where(signed, train_x.mean(axis=0, dtype=np.float64), low)
    scale = np.where(signed, span / 2, np.where(span > 0, span, 1))
    limits = (low - offset) / scale, (high - offset) / scale
    return selection._replace(offset=offset, scale=scale, limits=limits)


def _fit_image_scaling(selection: Preprocessing, images: np.ndarray) -> Preprocessing:
    """One scale for all pixels. The offset is 0 if their range includes 0, so zeros stay zeros."""
    low, high = float(images.min()), float(images.max())
    if images.dtype == np.uint8 and low < _MID_GREY <= high:
        return selection  # Ordinary photographs stay uint8, in a quarter of the memory.
    offset = 0 if low <= 0 <= high else low
    scale = max(high - offset, offset - low) or 1.0
    return selection._replace(offset=np.array(offset), scale=np.array(scale))
