"""The passes of least squares over a tall X."""

import numpy as np

from fitbench import Array

from . import kernel, step
from .loops import dot, take_column
from .products import DEPTH, add_gram, address, gram_pace, padded, staggered, whole_vectors
from .rounded_scores import foresee

BLOCKS_IN_FLOAT32 = 8  # summing further in float64 keeps the error from growing with the rows
_NARROW_ROWS = 256


def float_gram(X: Array, y: Array, shift: Array, level: float, stride: int, dtype: type) -> Array:
    """BᵀB for B = [X - shift, 1, y - level] of every stride-th row; only its upper triangle."""
    n = X.shape[1] + 2
    total, part = np.zeros((n, n)), padded(n, whole_vectors(n, dtype), dtype=dtype)
    block: Array = padded(DEPTH, staggered(n * part.itemsize // 4)).view(dtype)
    _add_gram(total, part, np.ones(n), block, X, y, shift, level, stride)
    return total


@kernel
def _add_gram(
    total: Array,
    part: Array,
    units: Array,
    block: Array,
    X: Array,
    y: Array,
    shift: Array,
    level: float,
    stride: int,
) -> None:
    d, span = X.shape[1], DEPTH * stride
    pace = gram_pace(part, X) if stride == 1 else 0
    for number, start in enumerate(range(0, len(X), span)):
        count = min(DEPTH, (len(X) - start + stride - 1) // stride)
        for at in range(count):
            i = np.uintp(start + at * stride)
            for j in range(d):
                block[at, j] = X[i, j] - shift[j]
            block[at, d], block[at, d + 1] = 1, y[i] - level
        add_gram(part, block[:count], 1.0, (address(X[start + span :]), pace))
        if (number + 1) % BLOCKS_IN_FLOAT32 == 0 or start + span >= len(X):
            flush(total, part, units)


@step
def flush(total: Array, part: Array, units: Array) -> None:
    """Move the upper triangle of `part`, whose columns count these units, into `total`."""
    for row in range(len(total)):
        a, b, c, unit = total[row, row:], part[row, row:], units[row:], units[row]
        for j in range(len(a)):
            a[j] += b[j] * unit * c[j]
        b.fill(0)


def narrow_gram(X: Array, y: Array, shift: Array, level: float) -> Array:
    """The same in float64, of every row, for a few features: each entry is a dot product."""
    n = X.shape[1] + 2
    total, columns = np.zeros((n, n)), padded(n, staggered(2 * _NARROW_ROWS)).view(np.float64)
    _add_dots(total, columns, X, y[:, None], shift, level)
    total[-2, -2] = len(X)
    return total


@kernel
def _add_dots(total: Array, columns: Array, X: Array, y: Array, shift: Array, level: float) -> None:
    d = X.shape[1]
    for start in range(0, len(X), _NARROW_ROWS):
        count = min(_NARROW_ROWS, len(X) - start)
        t = columns[d, :count]
        total[d, d + 1] += take_column(t, y, start, 0, level)
        total[d + 1, d + 1] += dot(t, t)
        for j in range(d):
            x = columns[j, :count]
            total[j, d] += take_column(x, X, start, j, shift[j])
            total[j, d + 1] += dot(x, t)
            for i in range(j + 1):
                total[i, j] += dot(x, columns[i])


@kernel
def pull_rounded_residuals(
    right: Array,
    v: Array,
    scales: Array,
    l2: float,
    fit_y: bool,
    per_row: Array,
    X: Array,
    units: Array,
    no_offset: Array,
    intercept: bool,
    room: tuple[Array, ...],
) -> float:
    """right = c - G·v, from an int16 X whose weights are v / scales. Returns the objective."""
    targets, ones, zeros, scores = per_row[0 if fit_y else 2], per_row[1], per_row[2], per_row[3]
    for j in range(len(v)):
        v[j] /= scales[j]
    foresee(scores, v, targets, ones, zeros, False, X, units, no_offset, intercept, *room)
    product, size = room[1], scales[0]
    total = squares = penalty = 0.0
    for i in range(len(units)):
        residual = np.float64(targets[i] - scores[i])
        total, squares = total + residual, squares + residual * residual
    v[0], right[0] = v[0] * size, total * size * intercept
    for j in range(1, len(v)):
        v[j] *= scales[j]
        right[j] = product[j - 1] * size * (size / scales[j]) - l2 * v[j]
        penalty += l2 * v[j] ** 2
    return squares * size**2 + penalty
