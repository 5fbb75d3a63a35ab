"""Least squares for wide X by the dual equations, which have m unknowns in place of n.

With A = X - mean and t = y - ȳ:

    (A·Aᵀ + λI)·α = t,    w = Aᵀ·α

By duality, the summed objective lies at most ‖t - A·w - λα‖² above its least. That residual is
taken in float64 and corrected for until it meets the target.
"""

import numpy as np
from scipy.linalg import blas, get_blas_funcs

from fitbench import Array, LinearProblem

from .linear_cholesky import MAX_CORRECTIONS, factorise, meets_target, square

BLOCK_COLUMNS = 512


def solve_dual(problem: LinearProblem, dtype: type) -> Array | None:
    """The flat weights, or None if this precision cannot reach the target."""
    X, y, l2 = problem.X, problem.y, problem.l2
    factor = factorise(_kernel(problem, dtype))
    if factor is None:
        return None
    dual, coef = np.zeros(len(X)), np.zeros(X.shape[1])
    residual, excess = y, np.inf
    for _ in range(MAX_CORRECTIONS):
        # Where α sums to 0, Aᵀ·α is Xᵀ·α, so X serves as it is.
        step = _centred(problem, factor.solve(_centred(problem, residual)))
        dual += step
        coef += blas.dgemv(1, X.T, step)
        fitted = blas.dgemv(1, X.T, coef, trans=1)
        bias = problem.intercept * (y - fitted).sum() / len(y)
        errors = y - (fitted + bias)
        residual = errors - l2 * dual
        previous, excess = excess, square(residual)
        if meets_target(problem, excess, square(errors) + l2 * square(coef)):
            return problem.pack(coef, bias)
        if not excess < previous / 4:
            break
    return None


def _kernel(problem: LinearProblem, dtype: type) -> Array:
    """A·Aᵀ + λI (its upper triangle), summed over blocks of columns."""
    X, rows = problem.X, len(problem.X)
    syrk = get_blas_funcs("syrk", dtype=dtype)
    mean = blas.dgemv(problem.intercept / rows, X.T, np.ones(rows))
    kernel: Array = np.zeros((rows, rows), dtype, order="F")
    for start in range(0, X.shape[1], BLOCK_COLUMNS):
        columns = slice(start, start + BLOCK_COLUMNS)
        block: Array = np.empty(X[:, columns].shape, dtype)
        np.subtract(X[:, columns], mean[columns], out=block)
        kernel = syrk(1, block.T, 1, kernel, trans=1, overwrite_c=1)
    kernel = kernel.astype(np.float64, copy=False)
    if problem.intercept:  # centring left the direction 1 singular; t has no part along it
        kernel += kernel.trace() / rows**2
    kernel.flat[:: rows + 1] += problem.l2
    return kernel


def _centred(problem: LinearProblem, values: Array) -> Array:
    return values - values.sum() / len(values) if problem.intercept else values
