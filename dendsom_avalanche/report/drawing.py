"""Styles and helpers that all figures share."""

import io
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d"]
_LAW_COLOURS = dict(
    zip(("linear", "quadratic", "inverse"), PALETTE, strict=False), constant="black"
)


def as_bytes(figure: Figure, file_format: str, dpi: int = 90) -> bytes:
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # Publishers refuse the default, Type 3.
        figure.savefig(file, format=file_format, dpi=dpi, bbox_inches="tight")
    return file.getvalue()


def escape_mathtext(text: str) -> str:
    """Escape `$`, which starts mathtext, and a leading `_`, which hides a legend entry."""
    return (f" {text}" if text.startswith("_") else text).replace("$", r"\$")


def variant_name(law: str, per_unit: bool) -> str:
    return law if law == "constant" else f"{law}, {'per unit' if per_unit else 'shared'}"


def line_style(law: str, per_unit: bool) -> dict[str, Any]:
    dashes, label = "--" if per_unit else "-", variant_name(law, per_unit)
    return {"color": _LAW_COLOURS[law], "linestyle": dashes, "linewidth": 1.2, "label": label}
