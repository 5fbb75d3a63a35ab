"""The two passes of least squares over a tall X."""

import numpy as np

from fitbench import Array

from . import kernel
from .products import DEPTH, add_gram, address, gram_pace, padded, staggered, whole_vectors
from .vectors import prefetch

BLOCKS_IN_FLOAT32 = 8  # summing further in float64 keeps the error from growing with the rows
_AHEAD_ITEMS = 1024


def float32_gram(X: Array, y: Array, shift: Array, level: float, stride: int) -> Array:
    """BᵀB for B = [X - shift, 1, y - level] of every stride-th row; only its upper triangle."""
    n = X.shape[1] + 2
    total, part, block = np.zeros((n, n)), padded(n, whole_vectors(n)), padded(DEPTH, staggered(n))
    _add_gram(total, part, block, X, y, shift, level, stride)
    return total


@kernel
def _add_gram(
    total: Array,
    part: Array,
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
            for row in range(n):
                for j in range(row, n):
                    total[row, j] += part[row, j]
                part[row, row:].fill(0)


@kernel
def pull_residuals(
    pull: Array, X: Array, y: Array, scale: float, coef: Array, bias: float
) -> tuple[float, float]:
    """pull += Xᵀ·r, for r = scale·y - X·coef - bias. Returns Σ r and Σ r²."""
    total = squares = 0.0
    for i in range(len(X)):
        residual = scale * y[i] - bias
        for j in range(0, len(coef), 8):
            prefetch(X, i, j + _AHEAD_ITEMS)
        for j in range(len(coef)):
            residual -= X[i, j] * coef[j]
        for j in range(len(coef)):
            pull[j] += residual * X[i, j]
        total += residual
        squares += residual * residual
    return total, squares
