"""Places the labels of points so that they do not overlap."""

from matplotlib.axes import Axes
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


def spread_labels(ax: Axes) -> None:
    """Move each annotation to the side with the least overlap. Call it after the layout."""
    occupied = [point.get_window_extent() for point in ax.lines]
    for label in reversed([text for text in ax.texts if isinstance(text, Annotation)]):
        overlaps = []
        for side in _SIDES:
            box = _move(label, *side)
            outside = _shared_area(box, box) - _shared_area(box, ax.bbox)
            overlaps.append(round(outside + sum(_shared_area(box, other) for other in occupied)))
        occupied.append(_move(label, *_SIDES[overlaps.index(min(overlaps))]))


def _move(label: Annotation, offset: tuple[int, int], ha: str, va: str) -> Bbox:
    label.set(position=offset, ha=ha, va=va)
    return label.get_window_extent()


def _shared_area(first: Bbox, second: Bbox) -> float:
    shared = Bbox.intersection(first, second)
    return 0 if shared is None else shared.width * shared.height
