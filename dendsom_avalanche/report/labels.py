"""Keeps the names of points off each other."""

from typing import Any

from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

_SIDES = [
    ((0, -6), "center", "top"),
    ((0, 5), "center", "bottom"),
    ((6, 0), "left", "center"),
    ((-6, 0), "right", "center"),
    ((4, 5), "left", "bottom"),
    ((-4, 5), "right", "bottom"),
    ((4, -5), "left", "top"),
    ((-4, -5), "right", "top"),
]


def spread_labels(panel: Any) -> None:
    """Put each annotation on the side of its point that hides least. Lay the figure out first."""
    taken = [point.get_window_extent() for point in panel.lines]
    for label in reversed([text for text in panel.texts if isinstance(text, Annotation)]):
        losses = []
        for side in _SIDES:
            box = _move(label, *side)
            outside = _shared_area(box, box) - _shared_area(box, panel.bbox)
            losses.append(round(outside + sum(_shared_area(box, other) for other in taken)))
        taken.append(_move(label, *_SIDES[losses.index(min(losses))]))


def _move(label: Annotation, offset: tuple[int, int], across: str, up: str) -> Bbox:
    label.set(position=offset, ha=across, va=up)
    return label.get_window_extent()


def _shared_area(first: Bbox, second: Bbox) -> float:
    shared = Bbox.intersection(first, second)
    return 0 if shared is None else shared.width * shared.height
