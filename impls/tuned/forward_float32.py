"""The forward pass in float32, with a bound on what rounding can have done to each score.

As sigmoid(z) = (1 + tanh(z / 2)) / 2, and NumPy's tanh is one fast pass, the halves go into
the weights:

    scores = V·tanh(U·x + a) + c,    U = W₁/2,  a = b₁/2,  V = W₂/2,  c = b₂ + V·1

With the unit roundoff u, a sum of k products in any order errs by at most about k·u times the
sum of their sizes. As |tanh| ≤ 1 and its slope is at most 1,

    error of unit j  ≤ (n + 4)·u·(‖Uⱼ‖·‖x‖ + |aⱼ|) + the error of tanh itself
    error of score k ≤ Σⱼ |Vₖⱼ|·(error of unit j) + (h + 4)·u·(‖Vₖ‖₁ + |cₖ|)
"""

import numpy as np

from fitbench import Array

from .products import CACHE_ITEMS, aligned, aligned_empty, transposed_height

ROUNDOFF = 1.1 * 2.0**-24  # u, with a tenth more for the terms of higher order
TANH_ERROR = 16 * ROUNDOFF  # several times that of NumPy's implementations
LOST_LENGTH = 1e-15  # more than underflow can take from a length


def float32_labels(X: Array, theta1: Array, theta2: Array) -> tuple[Array, Array]:
    """A label for each row, and the indices of the rows whose label is in doubt."""
    with np.errstate(all="ignore"):  # an overflow gives inf or NaN, which leaves the row in doubt
        first = theta1 / 2
        second = theta2 / (2 * np.abs(theta2).max())  # any scale keeps the order; this one is safe
        second[:, 0] += second.sum(axis=1)
        hidden, lengths = _first_product(X, first[:, 1:])
        hidden += first[:, 0].astype(np.float32)
        scores = second[:, 1:].astype(np.float32) @ np.tanh(hidden, out=hidden).T
        scores += second[:, :1].astype(np.float32)
        return _clear_leaders(scores, 2 * _score_error(first, second, lengths))


def _first_product(X: Array, coef: Array) -> tuple[Array, Array]:
    """X·coefᵀ, and a bound on each row's length. A block is used while its cast is in the cache."""
    height = min(transposed_height(coef) // 12 * 12 or 256, len(X))  # kernels take 12 at a time
    stacked = max(min(CACHE_ITEMS // X.shape[1], len(X)) // height, 1)
    # The kernel for a transposed side runs along the features, so it needs many of them.
    weights = aligned(coef, np.float32).T if X.shape[1] >= 128 else aligned(coef.T, np.float32)
    size = stacked * height
    block = aligned_empty((size, X.shape[1]), np.float32)
    stack, squares = block.reshape(stacked, height, -1), []
    product = np.empty((-(-len(X) // size), stacked, height, len(coef)), np.float32)
    for number, start in enumerate(range(0, len(X), size)):
        rows = X[start : start + size]
        block[: len(rows)] = rows  # the last block is filled up with rows of the one before
        np.matmul(stack, weights, out=product[number])
        squares.append(np.vdot(block, block))  # looser than each row's own, and much cheaper
    lengths = np.repeat(np.sqrt(squares) + LOST_LENGTH, size)
    return product.reshape(-1, len(coef))[: len(X)], lengths[: len(X)]


def _score_error(first: Array, second: Array, lengths: Array) -> Array:
    """For each row, a bound on the error of any of its scores."""
    coef, sizes = first[:, 1:], np.abs(second)
    per_sum = (coef.shape[1] + 4) * ROUNDOFF
    growing = sizes[:, 1:] @ (per_sum * np.sqrt(np.vecdot(coef, coef)))
    fixed = sizes[:, 1:] @ (per_sum * np.abs(first[:, 0]) + TANH_ERROR)
    fixed += (len(coef) + 4) * ROUNDOFF * sizes.sum(axis=1)
    return np.float32(growing.max()) * lengths + np.float32(fixed.max())


def _clear_leaders(scores: Array, margins: Array) -> tuple[Array, Array]:
    """argmax over axis 0, and the columns where another score is within the margin of the best."""
    contenders = (scores >= scores.max(axis=0) - margins).astype(np.float32)
    # One product counts the contenders and sums their indices, much faster than argmax.
    counts, labels = np.vander(np.arange(len(scores)), 2, True).T.astype(np.float32) @ contenders
    return labels.astype(np.intp), np.flatnonzero(counts != 1)
