"""Least squares for wide X by the dual equations, which have m unknowns in place of n.

With A = X - mean and t = y - ȳ:

    K·α = t,    K = A·Aᵀ + λI,    w = Aᵀ·α

By duality, the summed objective lies at most ‖t - A·w - λα‖² above its least. That residual is
taken in float64 and corrected for until it meets the target, so K⁻¹ need only be roughly right.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.linalg import blas, get_blas_funcs

from fitbench import Array, LinearProblem

from .linear_cholesky import MAX_CORRECTIONS, factorise, meets_target, square
from .linear_dual_descent import DualDescent, steps_worth_trying
from .sizes import CACHE_ITEMS

BLOCK_COLUMNS = 512  # at least
SHIFT_ROWS = 4


def solve_dual(problem: LinearProblem, dtype: type) -> Array | None:
    """The flat weights, or None if this precision cannot reach the target."""
    blocks: Iterable[Array] = _column_blocks(problem, dtype)
    if dtype is np.float32 and (steps := steps_worth_trying(problem.X)):
        blocks = list(blocks)
        if (weights := _refine(problem, DualDescent(problem, blocks, steps).solve)) is not None:
            return weights
    factor = factorise(_kernel(problem, blocks, dtype), dtype)
    return _refine(problem, factor.solve) if factor else None


def _refine(problem: LinearProblem, solve: Callable[[Array], Array | None]) -> Array | None:
    X, y, l2 = problem.X, problem.y, problem.l2
    dual, coef = np.zeros(len(X)), np.zeros(X.shape[1])
    residual, excess = y, np.inf
    for _ in range(MAX_CORRECTIONS):
        if (step := solve(_centred(problem, residual))) is None:
            break
        dual += (step := _centred(problem, step))
        coef += blas.dgemv(1, X.T, step)  # where α sums to 0, Aᵀ·α is Xᵀ·α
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


def _column_blocks(problem: LinearProblem, dtype: type) -> Iterator[Array]:
    """Of X, less a few rows' mean, so that an offset does not swamp the products."""
    X = problem.X
    width = max(BLOCK_COLUMNS, 2 * CACHE_ITEMS // len(X))
    for start in range(0, X.shape[1], width):
        block: Array = X[:, start : start + width].astype(dtype)
        if problem.intercept:
            few = block[:: 1 + len(X) // SHIFT_ROWS]
            block -= few.sum(axis=0) / len(few)
        yield block


def _kernel(problem: LinearProblem, blocks: Iterable[Array], dtype: type) -> Array:
    """The upper triangle of K."""
    syrk, symv, syr2 = get_blas_funcs(("syrk", "symv", "syr2"), dtype=dtype)
    rows = len(problem.X)
    kernel: Array = np.zeros((rows, rows), dtype, order="F")
    for block in blocks:
        kernel = syrk(1, block.T, 1, kernel, trans=1, overwrite_c=1)
    if problem.intercept:
        means = symv(1 / rows, kernel, ones := np.ones(rows))
        # Centring leaves the direction 1 singular. It is made stiff, as t has no part along it.
        level = means.sum() / rows + kernel.trace() / rows**2
        kernel = syr2(1, level / 2 - means, ones, a=kernel, overwrite_a=1)
    kernel.flat[:: rows + 1] += problem.l2
    return kernel


def _centred(problem: LinearProblem, values: Array) -> Array:
    return values - values.sum() / len(values) if problem.intercept else values
