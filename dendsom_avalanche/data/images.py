"""Conversions between the forms that samples take."""

import numpy as np

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def as_floats(samples: np.ndarray) -> np.ndarray:
    """uint8 pixels over 255; anything else as it is."""
    return np.divide(samples, 255, dtype=np.float32) if samples.dtype == np.uint8 else samples


def to_grey(images: np.ndarray) -> np.ndarray:
    """RGB images of shape (n, 3, H, W) as (n, 1, H, W). Other samples pass unchanged."""
    if images.ndim != 4 or images.shape[1] != 3:
        return images
    return np.einsum("nchw,c->nhw", as_floats(images), _LUMA)[:, None]
