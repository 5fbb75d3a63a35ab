"""The weights of the forward pass in float32, and a bound on what rounding does to each score.

As sigmoid(z) = (1 + tanh(z / 2)) / 2, the halves go into the weights:

    scores = V·tanh(U·x + a) + c,    U = W₁/2,  a = b₁/2,  V = W₂/2,  c = b₂ + V·1

With the unit roundoff u, a sum of k products in any order errs by at most about k·u times the
sum of their sizes. As |tanh| ≤ 1 and its slope is at most 1,

    error of unit j  ≤ (n + 4)·u·(‖Uⱼ‖·‖x‖ + |aⱼ|) + the error of tanh itself
    error of score k ≤ Σⱼ |Vₖⱼ|·(error of unit j) + (h + 4)·u·(‖Vₖ‖₁ + |cₖ|)
"""

import numpy as np

from fitbench import Array

from . import kernel
from .first_layer import write_unit
from .loops import dot

ROUNDOFF = 1.1 * 2.0**-24  # u, with a tenth more for the terms of higher order
TANH_ERROR = 1e-5  # of layers.py's own tanh


@kernel
def halve(
    coef: Array, bias: Array, second: Array, errors: Array, theta1: Array, theta2: Array
) -> tuple[np.float32, np.float32]:
    """Write U, a and [c, V]. Returns p and q such that no score errs by more than p·‖x‖ + q.

    errors: room for those of each unit. An overflow gives inf or NaN, and so doubt.
    """
    per_sum, largest, growing, fixed = (theta1.shape[1] + 3) * ROUNDOFF, 0.0, 0.0, 0.0
    for j in range(len(theta1)):
        bias[j], weights = theta1[j, 0] / 2, theta1[j, 1:]
        write_unit(coef, j, weights, 0.5)
        errors[0, j] = per_sum * np.sqrt(dot(weights, weights)) / 2
        errors[1, j] = per_sum * abs(theta1[j, 0]) / 2 + TANH_ERROR
    for weight in theta2.flat:
        largest = np.maximum(largest, abs(weight))
    for k, weights in enumerate(theta2):  # any scale keeps the order; this one is safe
        level, p, q, sizes = weights[0] / largest, 0.0, 0.0, 0.0
        for j in range(len(theta1)):
            second[k, 1 + j] = v = weights[1 + j] / largest / 2
            level, sizes = level + v, sizes + abs(v)
            p, q = p + abs(v) * errors[0, j], q + abs(v) * errors[1, j]
        second[k, 0] = level
        q += (len(theta1) + 4) * ROUNDOFF * (sizes + abs(level))
        growing, fixed = np.maximum(growing, p), np.maximum(fixed, q)
    return np.float32(growing), np.float32(fixed)
