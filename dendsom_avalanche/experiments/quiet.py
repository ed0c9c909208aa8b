"""Hides Avalanche's warnings about its internals. A filter would not work: it resets them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def quiet_avalanche() -> Iterator[None]:
    show = warnings.showwarning

    def show_others(message: Any, category: Any, filename: str, *rest: Any, **more: Any) -> None:
        if not {"avalanche", "qpsolvers"} & set(Path(filename).parts[-4:]):
            show(message, category, filename, *rest, **more)

    with warnings.catch_warnings():
        warnings.showwarning = show_others
        yield
