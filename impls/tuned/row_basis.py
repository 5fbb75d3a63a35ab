"""An orthonormal basis for the rows of a wide matrix, whatever the scales of rows and columns."""

import numpy as np
from scipy.linalg import qr

from fitbench import Array

_ROUNDING = 1e-13  # of a column's size


def row_basis(A: Array) -> tuple[Array, Array]:
    """L and Q, with A = L·Qᵀ."""
    # Householder QR keeps short columns accurate if the long ones come first and it pivots.
    sizes = np.abs(A).max(axis=0)
    order = np.argsort(-sizes)
    Q, R, pivots = qr(A.T[order], overwrite_a=True, mode="economic", pivoting=True)
    is_real = np.abs(R.diagonal()) > _ROUNDING * sizes[order[: len(R)]]
    R[len(np.trim_zeros(is_real, "b")) :] = 0  # the last coordinates of repeated rows are rounding
    return R.T[pivots.argsort()], Q[order.argsort()]
