"""The Gram matrix of least squares from int16, which takes half the instructions of float32.

Each column has its own unit, which grows whenever a block's sum of squares would overflow int32.
"""

import math

import numpy as np

from fitbench import Array

from . import kernel, step
from .dither import dither_for, dither_start
from .least_squares import BLOCKS_IN_FLOAT32, flush
from .loops import pair
from .products import DEPTH, add_gram, address, gram_pace, padded, staggered, whole_vectors
from .vectors import prefetch

f32 = np.float32
_LONGEST = 32000  # of a block's column, in units: so each value fits int16 too
_HEADROOM = 1.2  # in a new unit
_AHEAD_ROWS = 2
_FINEST = 1e-150  # unit

Source = tuple[Array, Array, Array, float, int]  # X, y, shift, level, stride


def rounded_gram(
    X: Array, y: Array, shift: Array, level: float, stride: int
) -> tuple[Array, float]:
    """Like `float32_gram`; and the error of its entries, were it scaled to a unit diagonal."""
    n = X.shape[1] + 2
    total, part = np.zeros((n, n)), padded(n, whole_vectors(n))
    block, scales = padded(DEPTH, staggered(n), dtype=np.int32), np.full(n, 1 / _FINEST)
    source = X, y, shift, level, stride
    _add_gram(total, part, block, source, scales, np.empty((2, n)), padded(n), dither_for(n))
    lengths = np.sqrt(total.diagonal()) * scales  # in units
    shortest = np.min(lengths, where=lengths != 0, initial=np.inf)
    # Errors times values cancel in part; errors times themselves add up, on the diagonal.
    return total, 1 / (math.sqrt(2) * shortest) + len(X) / stride / (4 * shortest**2)


@kernel
def _add_gram(
    total: Array,
    part: Array,
    block: Array,
    source: Source,
    scales: Array,
    spare: Array,
    squares: Array,
    dither: Array,
) -> None:
    X, stride, pending = source[0], source[4], 0
    span, pace = 2 * len(block) * stride, 2 * gram_pace(len(total), X) * (stride == 1)
    for start in range(0, len(X), span):
        rows = range(start, min(start + span, len(X)), stride)
        while not _round_block(block, squares, source, rows, scales, dither):
            if pending:
                _flush(total, part, scales, spare[0])
            pending = 0
            if not _widen(scales, source, rows, spare[0]):
                total.fill(np.nan)
                return
        add_gram(part, block[: (len(rows) + 1) // 2], 1.0, (address(X[start + span :]), pace))
        if (pending := pending + 1) == BLOCKS_IN_FLOAT32 or start + span >= len(X):
            _flush(total, part, scales, spare[0])
            pending = 0


@step
def _round_block(
    block: Array, squares: Array, source: Source, rows: range, scales: Array, dither: Array
) -> bool:
    """Write the `rows` of B, two to each int32. False if a column is too long for its unit."""
    X, y, shift, level, stride = source
    d = len(shift)
    squares.fill(0)
    for at in range((len(rows) + 1) // 2):
        i = rows.start + 2 * at * stride
        kept = f32(i + stride < rows.stop)  # the last row may have no partner
        k = i + stride if kept else i
        out, u, v = block[at], dither[dither_start(i) :], dither[dither_start(k) :]
        x, z = X[i], X[k]
        for j in range(0, d * (stride > 1), 8):  # consecutive rows come during the products
            prefetch(X, i + _AHEAD_ROWS * stride, j)
            prefetch(X, k + _AHEAD_ROWS * stride, j)
        for j in range(d):
            a, b = f32((x[j] - shift[j]) * scales[j]), f32((z[j] - shift[j]) * scales[j]) * kept
            squares[j] += a * a + b * b
            out[j] = pair(a + u[j], b + v[j])
        for j, p, q in ((d, 1.0, 1.0), (d + 1, y[i] - level, y[k] - level)):
            a, b = f32(p * scales[j]), f32(q * scales[j]) * kept
            squares[j] += a * a + b * b
            out[j] = pair(a + u[j], b + v[j])
    fits = True
    for j in range(len(squares)):
        fits &= squares[j] < _LONGEST**2
    return fits


@step
def _widen(scales: Array, source: Source, rows: range, squares: Array) -> bool:
    """Make the units large enough for these rows. False if none is."""
    X, y, shift, level, _ = source
    d = len(shift)
    squares.fill(0)
    for i in rows:
        for j in range(d):
            squares[j] += (X[i, j] - shift[j]) ** 2
        squares[d] += 1
        squares[d + 1] += (y[i] - level) ** 2
    for j in range(d + 2):
        scales[j] = min(scales[j], _LONGEST / _HEADROOM / np.sqrt(squares[j]))
    return squares.sum() < np.inf


@step
def _flush(total: Array, part: Array, scales: Array, units: Array) -> None:
    for j in range(len(scales)):
        units[j] = 1 / scales[j]
    flush(total, part, units)
