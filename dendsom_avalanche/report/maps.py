"""Figures of trained self-organising maps, from plain arrays."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from dendsom_avalanche.report.drawing import escape_mathtext


def draw_prototypes(images: np.ndarray, title: str) -> Figure:
    """`images` is (field rows, field columns, unit rows, unit columns, C, H, W)."""
    low, high = np.nanmin(images), np.nanmax(images)
    pixels = np.moveaxis((images - low) / (high - low or 1), 4, -1)
    maps = np.array([[_mosaic(units, gap=1) for units in row] for row in pixels])
    return _show(_to_rgb(_mosaic(maps, gap=4)), title)


def draw_u_matrix(distances: np.ndarray, cosine: bool, title: str) -> Figure:
    """`distances` is (field rows, field columns, unit rows, unit columns)."""
    figure = _show(_mosaic(distances[..., None], gap=1)[..., 0], title)
    label = f"mean {'cosine' if cosine else 'Euclidean'} distance to the neighbours"
    figure.colorbar(figure.axes[0].images[0], label=label, shrink=0.7)
    return figure


def draw_reconstructions(rows: Mapping[str, np.ndarray]) -> Figure:
    """Each named row of images (n, C, H, W), on the scale of the first."""
    first = next(iter(rows.values()))
    low, high = first.min(), first.max()
    pixels = np.moveaxis((np.array(list(rows.values())) - low) / (high - low or 1), 2, -1)
    figure = Figure(figsize=(1.6 + 0.9 * len(first), 0.2 + 0.9 * len(rows)), layout="constrained")
    ax, height = figure.subplots(), first.shape[2] + 1
    ax.imshow(_to_rgb(_mosaic(pixels.clip(0, 1), gap=1)), interpolation="nearest")
    ax.set_yticks((np.arange(len(rows)) + 0.5) * height - 1, list(map(escape_mathtext, rows)))
    ax.set(xticks=[], frame_on=False)
    ax.tick_params(length=0)
    return figure


def _mosaic(tiles: np.ndarray, gap: int) -> np.ndarray:
    """(rows, columns, H, W, C) as one image, with NaN between the tiles."""
    spaced = np.pad(tiles, [(0, 0), (0, 0), (0, gap), (0, gap), (0, 0)], constant_values=np.nan)
    rows, columns, height, width, channels = spaced.shape
    return spaced.swapaxes(1, 2).reshape(rows * height, columns * width, channels)[:-gap, :-gap]


def _to_rgb(image: np.ndarray) -> np.ndarray:
    rgb = image if image.shape[-1] == 3 else image.mean(axis=-1, keepdims=True).repeat(3, axis=-1)
    return np.nan_to_num(rgb, nan=1)


def _show(image: np.ndarray, title: str) -> Figure:
    figure = Figure(figsize=(9, 9), layout="constrained")
    ax = figure.subplots()
    ax.imshow(image)
    ax.set_title(escape_mathtext(title))
    ax.set_axis_off()
    return figure
