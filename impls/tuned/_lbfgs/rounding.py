"""Makes the int16 copy of X - shift, where that is worth a try."""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.casts import TINY, TOP, swap_block
from .._kernels.dither import dither_for, dither_start
from .._kernels.products import FAR_BYTES, address, padded, staggered
from .._kernels.vectors import LANES, MULTIPLIES_PAIRS
from .narrow import NARROW
from .rounded import integer_rows
from .survey import Survey

f32 = np.float32
_RANGE = 1e-20, 1e20  # of the rows' largest squares, within which float32 can sum them
_NEAR_BYTES = 2**13  # fetched ahead; more would crowd the nearest cache
_FRESH_BYTES = 2**25  # a larger array is zeroed as it is first touched, so needs no fetching
_ROWS_IN_FLOAT32 = 256  # of the moments


def suits_rounding(X: Array, seen: Survey, tol: float) -> bool:
    """Whether it is likely to save time, and blur.py to find it harmless."""
    m, d = X.shape
    if not MULTIPLIES_PAIRS or m < 4 or d < NARROW:
        return False
    blur = seen.peak / TOP**2 / 8 * seen.trace * min(1, m / d)
    return _RANGE[0] < seen.peak < _RANGE[1] and blur < tol


def rounded_copy(
    X: Array, shift: Array, moments: list[Array], outputs: int
) -> tuple[Array, Array] | None:
    """The matrix and its units, or None if a value is out of range. All peaks get the highest."""
    m, d = X.shape
    matrix, units = integer_rows(m, d, outputs), np.empty(m, f32)
    spare = padded(3 + min(m, _block_height(d)), staggered(d))
    _round_all(matrix, units, X, shift, dither_for(d), spare, *moments)
    return (matrix, units) if moments[2][0] < _RANGE[1] else None


def _block_height(d: int) -> int:
    """The rows that share a unit. Two blocks of X have to fit the nearest cache."""
    return 2 if d > 384 else 4 if d > 128 else 8 if d > 64 else 16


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
    moments, waiting, highest, unit = spare[:3], spare[3:], f32(0), f32(1)
    sums.fill(0)  # another copy may have given up
    squares.fill(0)
    ahead, written = len(waiting) * X.strides[0], len(waiting) * out.strides[0]
    ahead = ahead + _NEAR_BYTES // 2 if X.nbytes > FAR_BYTES else min(ahead, _NEAR_BYTES)
    pace = 64 * (out.nbytes < _FRESH_BYTES)
    # Only the first block may be short. The rows that it writes beyond its own are soon replaced.
    last, start, stop = 0, 0, 1 + (m - 1) % len(waiting)
    while True:
        block = X[start:] if start < m else X  # the last sweep only has to write
        noise, turn = dither[dither_start(start // len(waiting)) :], (last, stop - start)
        fetches = (address(block) + ahead, 64), (address(out[start:]) + written, pace)
        swap_block(out, waiting, moments, block, shift, noise, f32(1) / unit, turn, *fetches)
        if start == m:
            break
        highest, unit = max(highest, moments[2, 0]), moments[2, 0] * f32(1 / TOP) + TINY
        units[start:stop].fill(unit)
        if (m - stop) % _ROWS_IN_FLOAT32 == 0:
            for j in range(d):
                slot = j if j < width - LANES else j + width - d
                sums[j] += moments[0, slot]
                squares[j] += moments[1, slot]
            moments[0].fill(0)
            moments[1].fill(0)
        last, start, stop = start, stop, stop + len(waiting)
    peaks.fill(np.float64(highest) ** 2)
