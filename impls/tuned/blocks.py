"""X - shift in float64, a block of rows at a time, so that X is never copied whole."""

from collections.abc import Iterator

import numpy as np

from fitbench import Array

from .sizes import CACHE_ITEMS


def shifted_blocks(X: Array, shift: Array, height: int) -> Iterator[tuple[slice, Array]]:
    """Some rows, and their block. Its buffer is reused."""
    height, is_shifted = min(height, len(X)), shift.any()
    buffer = np.empty((height, X.shape[1]))
    # NumPy subtracts a whole tile much faster than it broadcasts a short row.
    tile = np.tile(shift, (height if is_shifted and buffer.size <= CACHE_ITEMS else 1, 1))
    for start in range(0, len(X), height):
        block = X[rows := slice(start, start + height)]
        if is_shifted:
            block = np.subtract(block, tile[: len(block)], out=buffer[: len(block)])
        yield rows, block
