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
from .pairs import pair_rows
from .products import add_gram, address, gram_pace, padded, staggered, whole_vectors
from .vectors import LANES, prefetch

f32 = np.float32
_LONGEST = 32000  # of a column, in units, in each half of a block: values fit int16, sums int32
_HEADROOM = 1.2  # in a new unit
_PAIRS = 72  # of rows, in a block
_AHEAD_ROWS = 2
_FINEST = 1e-30  # unit

Source = tuple[Array, Array, Array, float, int]  # X, y, shift, level, stride


def rounded_gram(
    X: Array, y: Array, shift: Array, level: float, stride: int
) -> tuple[Array, float, Array]:
    """Like `float_gram`; its entries' error, were its diagonal 1; and each column's last unit."""
    assert X.shape[1] >= LANES
    n = X.shape[1] + 2
    total, part = np.zeros((n, n)), padded(n, whole_vectors(n))
    block, scales = padded(_PAIRS, staggered(n), dtype=np.int32), np.full(n, 1 / _FINEST, f32)
    source, squares = (X, y, shift, level, stride), padded(2, whole_vectors(n))
    _add_gram(total, part, block, source, scales, np.empty(n), squares, dither_for(n))
    shortest = _shortest(total, scales)
    # Errors times values cancel in part; errors times themselves add up, on the diagonal.
    return (
        total,
        1 / (math.sqrt(2) * shortest) + len(X) / stride / (4 * shortest**2),
        1 / scales.astype(float),
    )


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
    span, pace = 2 * len(block) * stride, 2 * gram_pace(part, X) * (stride == 1)
    for start in range(0, len(X), span):
        rows = range(start, min(start + span, len(X)), stride)
        while not _round_block(block, squares, source, rows, scales, dither):
            if not _widen(scales, part, source, rows, squares, spare):
                total.fill(np.nan)
                return
        add_gram(part, block[: (len(rows) + 1) // 2], 1.0, (address(X[start + span :]), pace))
        if (pending := pending + 1) == BLOCKS_IN_FLOAT32 or start + span >= len(X):
            _flush(total, part, scales, spare)
            pending = 0


@kernel
def _shortest(total: Array, scales: Array) -> float:
    """The least length, in units, of a column that is not zero."""
    least = math.inf
    for j in range(len(scales)):
        if total[j, j] != 0:
            least = np.minimum(least, math.sqrt(total[j, j]) * scales[j])
    return least


@step
def _round_block(
    block: Array, squares: Array, source: Source, rows: range, scales: Array, dither: Array
) -> bool:
    """Write the `rows` of B, two to each int32. False if a column is too long for its unit."""
    X, y, shift, level, stride = source
    d, of_y = len(shift), f32(0)
    squares.fill(0)
    for at in range((len(rows) + 1) // 2):
        i = rows.start + 2 * at * stride
        k, kept = i + stride, i + stride < rows.stop  # the last row may have no partner
        out, u, v = block[at], dither[dither_start(i) :], dither[dither_start(k) :]
        for j in range(0, d * (stride > 1), 8):  # consecutive rows come during the products
            prefetch(X, i + _AHEAD_ROWS * stride, j)
            prefetch(X, k + _AHEAD_ROWS * stride, j)
        pair_rows(out, squares[at % 2], X[i], X[k] if kept else shift, shift, scales, u, v)
        a, b = f32(y[i] - level) * scales[-1], f32(y[k] - level if kept else 0) * scales[-1]
        out[d] = pair(scales[d] + u[d], scales[d] * f32(kept) + v[d])
        out[d + 1] = pair(a + u[d + 1], b + v[d + 1])
        of_y += a * a + b * b
    fits = of_y < _LONGEST**2 and len(rows) * scales[d] ** 2 < _LONGEST**2
    for j in range(squares.shape[1]):
        fits &= (squares[0, j] < _LONGEST**2) & (squares[1, j] < _LONGEST**2)
    return bool(fits)


@step
def _widen(
    scales: Array, part: Array, source: Source, rows: range, squares: Array, ratios: Array
) -> bool:
    """Make the units large enough for these rows, in `part` too. False if none is."""
    d = len(source[2])
    last = (d - 1) // LANES * LANES
    for j in range(d + 2):
        slot = j if j < last else j + last + LANES - d
        total = np.float64(np.maximum(squares[0, slot], squares[1, slot]) if j < d else np.inf)
        if not total < np.inf:
            total = _squares(source, rows, j) * np.float64(scales[j]) ** 2
        ratio = _LONGEST / _HEADROOM / np.sqrt(total)
        if not ratio * scales[j] > _FINEST:
            return False
        ratios[j] = min(ratio, 1)
        scales[j] *= ratios[j]
    for j in range(d + 2):
        ratio, row, others = ratios[j], part[j, j:], ratios[j:]
        for k in range(len(others)):
            row[k] *= ratio * others[k]
    return True


@step
def _squares(source: Source, rows: range, j: int) -> float:
    """Of a column of B, in float64."""
    X, y, shift, level, _ = source
    total, d = 0.0, len(shift)
    for i in rows:
        total += (X[i, j] - shift[j] if j < d else 1.0 if j == d else y[i] - level) ** 2
    return total


@step
def _flush(total: Array, part: Array, scales: Array, units: Array) -> None:
    for j in range(len(scales)):
        units[j] = 1 / np.float64(scales[j])
    flush(total, part, units)
