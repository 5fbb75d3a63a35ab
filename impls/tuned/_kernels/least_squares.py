"""The passes of least squares over a tall X."""

import numpy as np

from fitbench import Array

from . import kernel, step
from .loops import dot, take_column
from .products import DEPTH, add_gram, address, gram_pace, padded, staggered, whole_vectors
from .rounded_scores import foresee

BLOCKS_IN_FLOAT32 = 8  # summing further in float64 keeps the error from growing with the rows
_NARROW_ROWS = 256


def float32_gram(X: Array, y: Array, shift: Array, level: float, stride: int) -> Array:
    """BᵀB for B = [X - shift, 1, y - level] of every stride-th row; only its upper triangle."""
    n = X.shape[1] + 2
    total, part, block = np.zeros((n, n)), padded(n, whole_vectors(n)), padded(DEPTH, staggered(n))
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
    n, d, span = len(total), X.shape[1], DEPTH * stride
    pace = gram_pace(n, X) if stride == 1 else 0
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
def pull_residuals(
    pull: Array, X: Array, shift: Array, y: Array, scale: float, coef: Array, bias: float
) -> tuple[float, float]:
    """pull += Aᵀ·r, for A = X - shift and r = scale·y - A·coef - bias. Returns Σ r and Σ r².

    To shift the sums instead would leave their rounding as the pull on a large constant column.
    """
    total, squares, m = 0.0, 0.0, len(X)
    length = (m + 3) // 4
    for i in range(length):  # a row from each of four streams
        at = i, i + length, i + 2 * length, i + 3 * length
        u, v, w, x = X[i], X[min(at[1], m - 1)], X[min(at[2], m - 1)], X[min(at[3], m - 1)]
        a, b, c, d = 0.0, 0.0, 0.0, 0.0
        for j in range(len(coef)):
            less = shift[j]
            a, b = a + (u[j] - less) * coef[j], b + (v[j] - less) * coef[j]
            c, d = c + (w[j] - less) * coef[j], d + (x[j] - less) * coef[j]
        p, q = _residual(y, at[0], scale, bias + a), _residual(y, at[1], scale, bias + b)
        r, s = _residual(y, at[2], scale, bias + c), _residual(y, at[3], scale, bias + d)
        for j in range(len(coef)):
            less = shift[j]
            pull[j] += p * (u[j] - less) + q * (v[j] - less) + r * (w[j] - less) + s * (x[j] - less)
        total, squares = total + p + q + r + s, squares + p * p + q * q + r * r + s * s
    return total, squares


@step
def _residual(y: Array, row: int, scale: float, score: float) -> float:
    return scale * y[row] - score if row < len(y) else 0.0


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
