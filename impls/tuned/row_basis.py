"""An orthonormal basis for the rows of a wide matrix, whatever the scales of rows and columns."""

import math

import numpy as np
from scipy.linalg import qr

from fitbench import Array

_ROUNDING = 1e-13  # of a column's size
_GIANT = 1e6  # times the size of the other columns, and of √λ: its penalty is then nothing


def row_basis(X: Array, origin: Array, l2: float) -> tuple[Array, Array]:
    """L and Q, such that weights u on L have the scores and the penalty of Q·u on X - origin."""
    A = X - origin
    A[:, _spare_giants(A, origin, l2)] = 0
    # Householder QR keeps short columns accurate if the long ones come first and it pivots.
    sizes = np.abs(A).max(axis=0)
    order = np.argsort(-sizes)
    Q, R, pivots = qr(A.T[order], overwrite_a=True, mode="economic", pivoting=True)
    is_real = np.abs(R.diagonal()) > _ROUNDING * sizes[order[: len(R)]]
    R[len(np.trim_zeros(is_real, "b")) :] = 0  # the last coordinates of repeated rows are rounding
    return R.T[pivots.argsort()], Q[order.argsort()]


def _spare_giants(A: Array, origin: Array, l2: float) -> Array:
    """Huge columns that others explain. What is left of them would pass for a large feature."""
    usual = np.median(np.abs(A), axis=0)
    giants = np.flatnonzero(usual > _GIANT * max(np.sort(usual)[-len(A)], math.sqrt(l2)))
    sizes = np.abs(A[:, giants]).max(axis=0) + np.abs(origin[giants])
    R, pivots = qr(A[:, giants] / sizes, mode="r", pivoting=True)
    return np.asarray(giants[pivots[np.abs(R.diagonal()) <= _ROUNDING]])
