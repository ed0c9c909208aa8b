"""How kernels are compiled: on first use, free of the GIL, and cached on disk."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event

# Kernels allocate nothing, so they need no reference counts, whose atomic updates would cost as
# much as the arithmetic. There is no fast-math: scalar and vector code must round alike.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_SOURCE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]


class _Announcer(event.Listener):
    """Explains the wait, once in a process that finds no compiled kernel on disk."""

    def on_start(self, compilation: Any) -> None:
        if compilation.data["dispatcher"].py_func.__qualname__.endswith(_SOURCE_DIGEST):
            _announce()

    def on_end(self, compilation: Any) -> None: ...


@cache
def _announce() -> None:
    message = "Compiling kernels for this processor: a few seconds each, on first use only."
    logging.getLogger("dendsom_avalanche").warning(message)


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    # Numba's cache watches one file and would miss a change to a helper in another.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    try:
        return njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # No folder is writable.
        return njit(function, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, to be inlined into them."""
    return njit(
        function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
