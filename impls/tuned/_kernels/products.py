"""Products of float32 matrices.

BLAS first repacks both sides, which costs more than the arithmetic when one side is thin or both
are small. These read rows in whole vectors, so their matrices come from `padded`.
"""

import math

import numpy as np

from fitbench import Array

from . import kernel, step
from .tiles import ACROSS, HEIGHT, add_tile, dot_tiles
from .vectors import LANES

DEPTH = 96  # rows that a tile sums at a time
_CACHE_LINE = 16  # items
_NEAR_ITEMS = 2**13  # that stay in the nearest cache


def whole_vectors(width: int) -> int:
    return -(-width // LANES) * LANES


def padded(*shape: int, zeroed: bool = True) -> Array:
    """A float32 array that starts on a cache line, and is followed by a vector of zeros."""
    size = math.prod(shape)
    raw = (np.zeros if zeroed else np.empty)(size + 2 * _CACHE_LINE, np.float32)
    start = _first_on_a_line(raw)
    raw[start + size :] = 0
    return raw[start : start + size].reshape(shape)


def staggered(width: int) -> int:
    """A width for rows that are also read downward: an even count of cache lines would collide."""
    return (-(-width // _CACHE_LINE) | 1) * _CACHE_LINE


@kernel
def _first_on_a_line(raw: Array) -> int:
    return -np.intp(raw.ctypes.data // 4) % _CACHE_LINE


@kernel
def times_transpose(out: Array, thin: Array, bias: Array, X: Array) -> None:
    """out = thin·Xᵀ + bias, for 4 or more rows of X. `thin` is filled up with zeros."""
    height = max(4, _NEAR_ITEMS // thin.shape[1] // 4 * 4) if len(thin) > ACROSS else len(X)
    for start in range(0, len(X), height):
        rows = slice(min(start, len(X) - 4), start + height)
        for first in range(0, len(thin), ACROSS):
            part = slice(first, first + ACROSS)
            dot_tiles(out[part, rows], thin[part], bias[part], X[rows])


@kernel
def times(out: Array, thin: Array, X: Array) -> None:
    """out = thin·X. The columns of `out` beyond those of X get values that mean nothing."""
    for i in range(len(out)):
        out[i].fill(0)
    for start in range(0, len(X), 2 * DEPTH):
        rows = slice(start, start + 2 * DEPTH)
        for first in range(0, len(out), HEIGHT):
            part = slice(first, first + HEIGHT)
            add_strip(out[part, 0:], thin[part, rows], X[rows, 0:], 1.0)


@step
def add_gram(out: Array, block: Array) -> None:
    """out += blockᵀ·block, right in the upper triangle alone. `block` may be the wider."""
    for first in range(0, len(out), HEIGHT):
        part, rest = slice(first, first + HEIGHT), slice(first // LANES * LANES, out.shape[1])
        add_strip(out[part, rest], block[:, part].T, block[:, rest], 1.0)


@step
def add_strip(out: Array, left: Array, right: Array, factor: float) -> None:
    """out += factor·left·right, for at most HEIGHT rows of whole vectors."""
    vectors = out.shape[1] // LANES
    tiles = (vectors + ACROSS - 1) // ACROSS
    start = 0
    while tiles:  # of nearly equal widths, as a narrow tile is slow
        stop = start + (vectors - start // LANES) // tiles * LANES
        add_tile(out[:, start:stop], left, right[:, start:], factor)
        start, tiles = stop, tiles - 1
