"""How kernels are compiled: on first use, free of the GIL, and cached on disk."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Kernels allocate nothing, so they need no reference counts, whose atomic updates would cost as
# much as the arithmetic. There is no fast-math: scalar and vector code must round alike.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

_SOURCES = [*sorted(Path(__file__).parent.glob("*.py")), Path(__file__).parents[1] / "interface.py"]
_SOURCE_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:12]


class _Cache(FunctionCache):
    """Explains the wait when a kernel is not on disk yet."""

    def load_overload(self, *arguments: Any) -> Any:
        return super().load_overload(*arguments) or _say("first use only")


@cache
def _say(how_often: str) -> None:
    message = f"Compiling kernels for this processor: a few seconds each, on {how_often}."
    logging.getLogger("dendsom_avalanche").warning(message)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    # Numba's cache watches one file and would miss a change to a helper in another.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    dispatcher = njit(function, nogil=True, **_OPTIONS)
    try:
        dispatcher._cache = _Cache(function)  # As `cache=True` does.
    except RuntimeError:
        _say("every start, since no folder is writable; set NUMBA_CACHE_DIR")
    return dispatcher


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, to be inlined into them."""
    return njit(
        function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )
