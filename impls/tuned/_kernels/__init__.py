"""Loops that Numba compiles. The underscore keeps them unimported until a fit needs them."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered, but NaN and infinity keep their meaning. Without Numba's runtime (_nrt)
# a kernel cannot allocate, and spends no time on counting references.
_OPTIONS = {
    "fastmath": {"contract", "reassoc", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_SOURCES = sorted(Path(__file__).parents[1].glob("_*/*.py"))
_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))

step = numba.njit(no_cpython_wrapper=True, **_OPTIONS)  # of a kernel; Python cannot call it


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the result on disk."""
    # Numba files it under this name, and would miss a change to a step in another file.
    function.__qualname__ += f"_{_VERSION:x}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
