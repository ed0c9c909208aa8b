"""Chooses how a user's values are scaled. docs/own-data.md has the evidence for the rule."""

import numpy as np

from dendsom_avalanche.errors import InputError
from dendsom_avalanche.preprocessing import Preprocessing

_BRIGHT_BYTE = 128


def fit_scaling(selection: Preprocessing, train_x: np.ndarray) -> Preprocessing:
    """Add scaling to `selection`, from training samples whose features are already selected."""
    axis = 0 if train_x.ndim == 2 else None
    low, high = (
        np.asarray(extreme, np.float64) for extreme in (train_x.min(axis), train_x.max(axis))
    )
    if axis is None:
        return _for_images(selection, float(low), float(high), train_x.dtype == np.uint8)
    with np.errstate(over="ignore"):
        span = high - low
    if not np.isfinite(span).all():
        raise InputError("its values span more than float64 holds")
    varies = span > 0
    limits = np.zeros(len(span)), varies.astype(float)
    return selection._replace(offset=low, scale=np.where(varies, span, 1), limits=limits)


def _for_images(
    selection: Preprocessing, low: float, high: float, are_bytes: bool
) -> Preprocessing:
    """One scale for all pixels, which keeps their zeros."""
    if are_bytes and low < _BRIGHT_BYTE <= high:  # Bytes take a quarter of the memory of floats.
        return selection
    offset = 0 if low <= 0 <= high else low
    scale = max(high - offset, offset - low) or 1.0
    return selection._replace(offset=np.array(offset), scale=np.array(scale))
