"""Conversions of pixel type and colour."""

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def as_floats(samples: np.ndarray) -> np.ndarray:
    """Divide uint8 pixels by 255. Other types are returned unchanged."""
    return np.divide(samples, 255, dtype=np.float32) if samples.dtype == np.uint8 else samples


def to_grey(images: np.ndarray) -> np.ndarray:
    """RGB images of shape (n, 3, H, W) as (n, 1, H, W). Other samples pass unchanged."""
    if images.ndim != 4 or images.shape[1] != 3:
        return images
    return np.einsum("nchw,c->nhw", as_floats(images), LUMA)[:, None]
