"""The forward pass in float32, with a bound on what rounding can have done to each score.

As sigmoid(z) = (1 + tanh(z / 2)) / 2, the halves go into the weights:

    scores = V·tanh(U·x + a) + c,    U = W₁/2,  a = b₁/2,  V = W₂/2,  c = b₂ + V·1

With the unit roundoff u, a sum of k products in any order errs by at most about k·u times the
sum of their sizes. As |tanh| ≤ 1 and its slope is at most 1,

    error of unit j  ≤ (n + 4)·u·(‖Uⱼ‖·‖x‖ + |aⱼ|) + the error of tanh itself
    error of score k ≤ Σⱼ |Vₖⱼ|·(error of unit j) + (h + 4)·u·(‖Vₖ‖₁ + |cₖ|)
"""

import numpy as np

from fitbench import Array

ROUNDOFF = 1.1 * 2.0**-24  # u, with a tenth more for the terms of higher order
TANH_ERROR = 1e-5  # of the kernel's own tanh


def float32_labels(X: Array, theta1: Array, theta2: Array) -> tuple[Array, Array]:
    """A label for each row, and the indices of the rows whose label is in doubt."""
    from ._kernels.layers import clear_labels

    with np.errstate(all="ignore"):  # an overflow gives inf or NaN, which leaves the row in doubt
        first = theta1 / 2
        second = theta2 / (2 * np.abs(theta2).max())  # any scale keeps the order; this one is safe
        second[:, 0] += second.sum(axis=1)
        labels = clear_labels(X, first, second, *_score_error(first, second))
    return labels, np.flatnonzero(labels < 0)


def _score_error(first: Array, second: Array) -> tuple[np.float32, np.float32]:
    """a and b such that no score of a row x errs by more than a·‖x‖ + b."""
    coef, sizes = first[:, 1:], np.abs(second)
    per_sum = (coef.shape[1] + 4) * ROUNDOFF
    growing = sizes[:, 1:] @ (per_sum * np.sqrt(np.vecdot(coef, coef)))
    fixed = sizes[:, 1:] @ (per_sum * np.abs(first[:, 0]) + TANH_ERROR)
    fixed += (len(coef) + 4) * ROUNDOFF * sizes.sum(axis=1)
    return np.float32(growing.max()), np.float32(fixed.max())
