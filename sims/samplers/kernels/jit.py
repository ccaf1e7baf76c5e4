"""The one way that this package compiles with numba."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

_SIMS = Path(__file__).parents[2]
_SOURCES = b"".join(path.read_bytes() for path in sorted(_SIMS.rglob("*.py")))
_FINGERPRINT = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile and cache.

    numba's cache misses edits to helpers in other files. It files entries by qualified name, so
    a fingerprint of the whole package in that name retires every entry after any edit.
    """
    function.__qualname__ += f"_{_FINGERPRINT}"
    return numba.njit(cache=True, error_model="numpy")(function)


def inline(function: Callable[..., Any]) -> Any:
    """A small helper, compiled into each kernel that calls it."""
    return numba.njit(inline="always", error_model="numpy")(function)
