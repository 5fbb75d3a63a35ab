"""Products of floating-point or int16 matrices.

BLAS first repacks both sides, which costs more than the arithmetic when one side is thin or both
are small. These read rows in whole vectors, so their matrices come from `padded`.
"""

import math

import numpy as np

from fitbench import Array

from . import kernel, step
from .tiles import ACROSS, ACROSS_ALONE, DOT_HEIGHT, HEIGHT, ROUNDED_DOT_HEIGHT, add_tile, dot_tiles
from .vectors import LANES

DEPTH = 96  # rows that a tile sums at a time
_CACHE_LINE = 16  # items
_OWN_BYTES = 2**20  # more do not stay in a core's own caches
_LANES: dict[type, int] = {np.int16: 2 * LANES, np.float32: LANES, np.float64: LANES // 2}
_NEAR_ITEMS = 2**12  # that stay in the nearest cache


def whole_vectors(width: int, dtype: type = np.float32) -> int:
    lanes = _LANES[dtype]
    return -(-width // lanes) * lanes


def padded(*shape: int, zeroed: bool = True, dtype: type = np.float32) -> Array:
    """An array that starts on a cache line, and is followed by a vector of zeros."""
    size = math.prod(shape)
    raw: Array = (np.zeros if zeroed else np.empty)(size + 4 * _CACHE_LINE, dtype)
    return np.ndarray(shape, dtype, raw, _make_room(raw, size))


def staggered(width: int) -> int:
    """A width for rows that are also read downward: an even count of cache lines would collide."""
    return (-(-width // _CACHE_LINE) | 1) * _CACHE_LINE


@kernel
def _make_room(raw: Array, size: int) -> int:
    """Zero what follows `size` items from the first cache line, whose offset is returned."""
    offset = -address(raw) % (4 * _CACHE_LINE)
    raw[offset // raw.itemsize + size :].fill(0)
    return offset


@step
def _block_height(width: int) -> int:
    """As many rows as stay in the nearest cache, in whole tiles."""
    return max(_NEAR_ITEMS // width // 4, 2) * 4


@kernel
def times_transpose(out: Array, thin: Array, bias: Array, X: Array) -> None:
    """out = thin·Xᵀ + bias, for 4 or more rows of X. `thin` is filled up with zeros."""
    height = _block_height(thin.strides[0] // 4)
    for start in range(0, len(X), height):
        rows = slice(min(start, len(X) - 4), start + height)
        _dot_block(out[:, rows], thin, bias, X[rows], address(X[start + height :]), X.strides[0])


@step
def _dot_block(out: Array, thin: Array, bias: Array, X: Array, coming: int, row_bytes: int) -> None:
    """The same for a block in the cache. As many rows are fetched from the address `coming`."""
    vectors, first = thin.shape[1] * thin.itemsize // (4 * LANES), 0
    height = ROUNDED_DOT_HEIGHT if X.itemsize == 2 else DOT_HEIGHT
    pace = row_bytes // (-(-len(thin) // height) * vectors) + 1
    while first < len(thin):
        part = slice(first, first + _next_part(len(thin) - first, height))
        dot_tiles(out[part], thin[part], bias[part], X, (coming, pace))
        first, coming = part.stop, coming + len(X) * vectors * pace


@kernel
def times(out: Array, thin: Array, X: Array) -> None:
    """out = thin·X. The columns of `out` beyond those of X get values that mean nothing."""
    for i in range(len(out)):
        out[i].fill(0)
    for start in range(0, len(X), 2 * DEPTH):
        add_times(out, thin[:, start : start + 2 * DEPTH], X, start)


@step
def add_times(out: Array, thin: Array, X: Array, start: int) -> None:
    """The same, added to `out`, for as many rows from `start` as `thin` covers."""
    stop, parts = start + thin.shape[1] * 4 // X.itemsize, -(-len(out) // HEIGHT)
    coming, first = (address(out), 0), 0
    if X.nbytes > _OWN_BYTES:  # then the next block is fetched meanwhile
        fetches = -(-out.shape[1] // (LANES * (2 if X.itemsize == 2 else ACROSS)))  # for each row
        coming = address(X[stop:]), X.strides[0] // (fetches * parts) + 1
    while first < len(out):
        part = slice(first, first + _next_part(len(out) - first, HEIGHT))
        coming = add_strip(out[part, 0:], thin[part, 0:], X[start:stop, 0:], 1.0, coming)
        first = part.stop


@step
def add_gram(out: Array, block: Array, factor: float, coming: tuple[int, int]) -> None:
    """out += factor·blockᵀ·block, right in the upper triangle alone. `block` may be the wider."""
    lanes = 4 * LANES // out.itemsize
    for first in range(0, len(out), HEIGHT):
        part, rest = slice(first, first + HEIGHT), slice(first // lanes * lanes, out.shape[1])
        coming = add_strip(out[part, rest], block[:, part].T, block[:, rest], factor, coming)


@step
def gram_pace(out: Array, X: Array) -> int:
    """At this, `add_gram` fetches a row of X for each row of a block."""
    tiles = len(out) / HEIGHT * (0.5 + len(out) * out.itemsize / (8 * ACROSS * LANES))  # about
    return int(1 + 1.1 * X.strides[0] / tiles)


@step
def add_strip(
    out: Array, left: Array, right: Array, factor: float, coming: tuple[int, int]
) -> tuple[int, int]:
    """out += factor·left·right, for at most HEIGHT rows of whole vectors. See `add_tile`."""
    unpaired, start = right.itemsize == 2, 0
    lanes = 4 * LANES // right.itemsize
    most = (ACROSS_ALONE if unpaired and len(out) == 1 else ACROSS) // (1 + unpaired)
    while start < out.shape[1]:
        width = _next_part((out.shape[1] - start) // lanes, most) * lanes
        add_tile(out[:, start : start + width], left, right[:, start:], factor, coming)
        fetches = left.shape[1] * (width // LANES if unpaired else 1)
        coming, start = (coming[0] + fetches * coming[1], coming[1]), start + width
    return coming


@step
def _next_part(left: int, most: int) -> int:
    """The last two parts share what is left evenly, as a small tile is slow."""
    return most if left >= 2 * most else left if left <= most else left // 2


@step
def address(array: Array) -> int:
    return int(np.intp(array.ctypes.data))
