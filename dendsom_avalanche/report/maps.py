"""Pictures of what maps have learnt, from plain arrays."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from dendsom_avalanche.report.drawing import literal


def draw_prototypes(images: np.ndarray, title: str) -> Figure:
    """`images` is (field rows, field columns, unit rows, unit columns, C, H, W)."""
    low, high = np.nanmin(images), np.nanmax(images)
    shades = np.moveaxis((images - low) / (high - low or 1), 4, -1)
    maps = np.array([[_mosaic(units, gap=1) for units in row] for row in shades])
    return _show(_as_colours(_mosaic(maps, gap=4)), title)


def draw_u_matrix(weights: np.ndarray, cosine: bool, title: str) -> Figure:
    """`weights` is (field rows, field columns, unit rows, unit columns, inputs)."""
    figure = _show(_mosaic(u_matrix(weights, cosine)[..., None], gap=1)[..., 0], title)
    label = f"mean {'cosine' if cosine else 'Euclidean'} distance to the neighbours"
    figure.colorbar(figure.axes[0].images[0], label=label, shrink=0.7)
    return figure


def u_matrix(weights: np.ndarray, cosine: bool) -> np.ndarray:
    """Each unit's mean distance from those beside, above and below it."""
    if cosine:
        weights = weights / np.maximum(np.linalg.norm(weights, axis=-1, keepdims=True), 1e-30)
    sums, counts = np.zeros((2, *weights.shape[:-1]))
    for axis in (-2, -1):
        gaps = np.linalg.norm(np.diff(weights, axis=axis - 1), axis=-1)
        for side in (slice(1, None), slice(-1)):
            sums.swapaxes(axis, -1)[..., side] += (gaps**2 / 2 if cosine else gaps).swapaxes(
                axis, -1
            )
            counts.swapaxes(axis, -1)[..., side] += 1
    return sums / np.maximum(counts, 1)


def draw_reconstructions(rows: Mapping[str, np.ndarray]) -> Figure:
    """Each named row of images (n, C, H, W), on the scale of the first."""
    first = next(iter(rows.values()))
    low, high = first.min(), first.max()
    shades = np.moveaxis((np.array(list(rows.values())) - low) / (high - low or 1), 2, -1)
    figure = Figure(figsize=(1.6 + 0.9 * len(first), 0.2 + 0.9 * len(rows)), layout="constrained")
    panel, height = figure.subplots(), first.shape[2] + 1
    panel.imshow(_as_colours(_mosaic(shades.clip(0, 1), gap=1)), interpolation="nearest")
    panel.set_yticks((np.arange(len(rows)) + 0.5) * height - 1, list(map(literal, rows)))
    panel.set(xticks=[], frame_on=False)
    panel.tick_params(length=0)
    return figure


def _mosaic(tiles: np.ndarray, gap: int) -> np.ndarray:
    """(rows, columns, H, W, C) as one image, with NaN between the tiles."""
    spaced = np.pad(tiles, [(0, 0), (0, 0), (0, gap), (0, gap), (0, 0)], constant_values=np.nan)
    rows, columns, height, width, channels = spaced.shape
    return spaced.swapaxes(1, 2).reshape(rows * height, columns * width, channels)[:-gap, :-gap]


def _as_colours(image: np.ndarray) -> np.ndarray:
    rgb = image if image.shape[-1] == 3 else image.mean(axis=-1, keepdims=True).repeat(3, axis=-1)
    return np.nan_to_num(rgb, nan=1)


def _show(image: np.ndarray, title: str) -> Figure:
    figure = Figure(figsize=(9, 9), layout="constrained")
    panel = figure.subplots()
    panel.imshow(image)
    panel.set_title(literal(title))
    panel.set_axis_off()
    return figure
