"""Makes the int16 copy of X - shift, whose row i counts units[i]."""

import numpy as np

from fitbench import Array

from . import kernel, step
from .casts import TINY, TOP, swap_block
from .dither import dither_for, dither_start
from .products import padded, staggered, whole_vectors
from .round_trip import TRIP_ROWS
from .vectors import LANES, STREAMS

f32 = np.float32
RANGE = 1e-20, 1e20  # of the rows' largest squares, within which float32 can sum them
_ROWS_IN_FLOAT32 = 256  # of the moments


def integer_rows(m: int, d: int, outputs: int) -> Array:
    """Room for the matrix. Rows are multiplied in groups, so a few more follow it."""
    width = whole_vectors(d, np.int16)
    width += 32 * (width % 256 == 0 and outputs > 1)  # read again, such rows collide in the cache
    width = width if width <= 1.25 * d else d
    return padded(m + TRIP_ROWS, width, zeroed=False, dtype=np.int16)[:m]


def rounded_copy(
    X: Array, shift: Array, moments: list[Array], outputs: int, scales: Array | float = 1.0
) -> tuple[Array, Array] | None:
    """The matrix and its units, or None if a value is out of range. All peaks get the highest.

    scales: powers of two, by which the columns are multiplied.
    """
    m, d = X.shape
    matrix, units = integer_rows(m, d, outputs), np.empty(m, f32)
    height = min(-(-m // STREAMS), _block_height(d))
    room = padded(3, staggered(d)), padded(height, STREAMS * whole_vectors(d))
    columns = padded(2, 2 * whole_vectors(d)).view(np.float64)
    columns[0, :d], columns[1, :d] = scales, -shift * scales
    _round_all(matrix, units, X, columns, dither_for(d + height * STREAMS * LANES), *room, *moments)
    return (matrix, units) if moments[2][0] < RANGE[1] else None


def _block_height(d: int) -> int:
    """The rows of each stream that share a unit."""
    return 1 if d > 128 else 2 if d > 64 else 4


@kernel
def _round_all(
    out: Array,
    units: Array,
    X: Array,
    columns: Array,
    dither: Array,
    moments: Array,
    waiting: Array,
    sums: Array,
    squares: Array,
    peaks: Array,
) -> None:
    m, highest, unit = len(X), f32(0), f32(1)
    length, height = -(-m // STREAMS), len(waiting)
    sums.fill(0)  # another copy may have given up
    squares.fill(0)
    # Only the first block may be short. The rows that it writes beyond its own are soon replaced.
    last, start, stop = 0, 0, 1 + (length - 1) % height
    while True:
        turn = last, start * (start < length), stop - start  # the last sweep only has to write
        noise = dither[dither_start(start // height) :]
        swap_block(out, waiting, moments, X, columns, noise, f32(1) / unit, turn)
        if start == length:
            break
        highest, unit = max(highest, moments[2, 0]), moments[2, 0] * f32(1 / TOP) + TINY
        for stream in range(STREAMS):
            units[stream * m // STREAMS :][start:stop].fill(unit)
        if (length - stop) % (_ROWS_IN_FLOAT32 // STREAMS) == 0:
            _flush(sums, moments[0])
            _flush(squares, moments[1])
        last, start, stop = start, stop, stop + height
    _discount_overlaps(sums, squares, X, columns, length)
    peaks.fill(np.float64(highest) ** 2)


@step
def _flush(total: Array, part: Array) -> None:
    d, last = len(total), (len(total) - 1) // LANES * LANES
    for j in range(d):
        total[j] += part[j if j < last else j + last + LANES - d]
    part.fill(0)


@step
def _discount_overlaps(sums: Array, squares: Array, X: Array, columns: Array, length: int) -> None:
    """Unless the rows divide evenly, some streams end on the next one's first row."""
    for stream in range(1, STREAMS):
        row, earlier = stream * len(X) // STREAMS, (stream - 1) * len(X) // STREAMS
        if row < earlier + length:
            for j in range(len(sums)):
                value = f32(X[row, j] * columns[0, j] + columns[1, j])
                sums[j] -= value
                squares[j] -= value * value
