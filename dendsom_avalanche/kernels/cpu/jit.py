"""Compiles kernels on first use. They release the GIL, and are cached on disk."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

# Kernels allocate nothing, so `_nrt=False` turns off reference counting, whose atomic updates
# would cost as much as the arithmetic. Fast-math is off: scalar and vector code must round alike.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "interface.py"]
_SOURCE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]
_cached_kernels: set[Callable[..., Any]] = set()


class _CompileListener(event.Listener):
    """Explains the delay when a kernel is not in the disk cache yet."""

    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"] in _cached_kernels:
            _warn_once("first use only")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileListener())


@cache
def _warn_once(how_often: str) -> None:
    message = f"Compiling kernels for this processor: a few seconds each, on {how_often}."
    logging.getLogger("dendsom_avalanche").warning(message)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls."""
    # Numba's cache watches one file, and would miss a change to an inlined function in another.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    try:
        compiled = njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:
        _warn_once("every start, since no folder is writable; set NUMBA_CACHE_DIR")
        return njit(function, nogil=True, **_OPTIONS)
    _cached_kernels.add(compiled)
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, to be inlined into them."""
    return njit(
        function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
