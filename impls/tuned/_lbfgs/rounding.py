"""Makes the int16 copy of X - shift, where that is worth a try."""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.casts import round_row, shift_block
from .._kernels.dither import dither_for, dither_start
from .._kernels.loops import of_rank, rank
from .._kernels.products import address, padded, staggered
from .._kernels.vectors import LANES, MULTIPLIES_PAIRS
from .rounded import TINY, TOP, integer_rows
from .survey import Survey

f32 = np.float32
_NARROW = 16  # fewer features would not fill a vector
_RANGE = 1e-20, 1e20  # of the rows' largest squares, within which float32 can sum them
_ROWS_IN_FLOAT32 = 256  # of the moments


def suits_rounding(X: Array, seen: Survey, tol: float) -> bool:
    """Whether it is likely to save time, and blur.py to find it harmless."""
    m, d = X.shape
    if not MULTIPLIES_PAIRS or m < 4 or d < _NARROW:
        return False
    blur = seen.peak / TOP**2 / 8 * seen.trace * min(1, m / d)
    return _RANGE[0] < seen.peak < _RANGE[1] and blur < tol


def rounded_copy(X: Array, shift: Array, moments: list[Array]) -> tuple[Array, Array] | None:
    """The matrix and its units, or None if a value is out of range. All peaks get the highest."""
    m, d = X.shape
    matrix, units = integer_rows(m, d), np.empty(m, f32)
    height = 4 if d > 64 else 16  # rows that share a unit; they are fetched a block ahead
    _round_all(matrix, units, X, shift, dither_for(d), padded(3 + height, staggered(d)), *moments)
    return (matrix, units) if moments[2][0] < _RANGE[1] else None


@kernel
def _round_all(
    out: Array,
    units: Array,
    X: Array,
    shift: Array,
    dither: Array,
    spare: Array,
    sums: Array,
    squares: Array,
    peaks: Array,
) -> None:
    (m, d), width = X.shape, -(-X.shape[1] // LANES) * LANES
    moments, block, highest = spare[:3], spare[3:], rank(0.0)
    sums.fill(0)  # another copy may have given up
    squares.fill(0)
    for start in range(0, m, len(block)):
        stop, most = min(start + len(block), m), rank(0.0)
        shift_block(block, moments, X[start:stop], shift, (address(X[stop:]), 64))
        for j in range(LANES):
            most = max(most, rank(moments[2, j]))
        highest, unit = max(highest, most), of_rank(most) * f32(1 / TOP) + TINY
        for i in range(start, stop):
            units[i], first = unit, dither_start(i)
            round_row(out[i], block[i - start, :width], f32(1) / unit, dither[first:])
        if stop % _ROWS_IN_FLOAT32 == 0 or stop == m:
            for j in range(d):
                slot = j if j < width - LANES else j + width - d
                sums[j] += moments[0, slot]
                squares[j] += moments[1, slot]
            moments[0].fill(0)
            moments[1].fill(0)
    peaks.fill(np.float64(of_rank(highest)) ** 2)
