"""Least squares by QR, which is accurate however ill-conditioned X is.

[ 1  X    y ]       [ R  c ]
[ 0  √λ·I 0 ]  = Q· [ 0  ρ ]        and the weights solve R·(b, w) = c.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg
from scipy.linalg import blas, lapack

from fitbench import Array, LinearProblem

BLOCK_ROWS = 1024
WELL_POSED = 1e-10  # the least reciprocal condition number at which R is simply inverted
RANK_CUTOFF = 1e-13  # a smaller singular value, relative to its columns' length, is rounding


def solve_qr(problem: LinearProblem) -> Array:
    """The flat weights, for m ≥ n."""
    factor = _triangular_factor(problem)
    R, c = factor[:-1, :-1], factor[:-1, -1]
    if lapack.dtrcon(R)[0] > WELL_POSED:
        return blas.dtrsv(R, c)
    return _solve_any_rank(R, c)


def solve_wide_qr(problem: LinearProblem) -> Array:
    """The flat weights, for m ≤ n. This last resort holds a float64 copy of X."""
    X, y = problem.X, problem.y
    if not problem.l2:
        design = np.column_stack([np.ones(len(X)), X]) if problem.intercept else X
        return _solve_any_rank(design, y)
    # The optimum lies in the span of the rows: with Xᵀ = Q·R and w = Q·u, u has m entries.
    origin = X[0] if problem.intercept else np.zeros(X.shape[1])
    shifted = X - origin
    # Householder QR keeps short columns accurate if the long ones come first and it pivots.
    sizes = np.abs(shifted).max(axis=0)
    order = np.argsort(-sizes)
    Q, R, pivots = linalg.qr(shifted.T[order], mode="economic", pivoting=True)
    R[np.abs(R.diagonal()) <= RANK_CUTOFF * sizes[order[: len(R)]]] = 0  # repeated rows leave these
    bias, u = np.split(solve_qr(replace(problem, X=R.T, y=y[pivots])), [int(problem.intercept)])
    coef = blas.dgemv(1, Q, u)[np.argsort(order)]
    return np.concatenate([bias - blas.ddot(origin, coef), coef])


def _triangular_factor(problem: LinearProblem) -> Array:
    """[R c; 0 ρ], updated by one block of rows at a time, so that X is never copied whole."""
    X, first = problem.X, int(problem.intercept)
    width = first + X.shape[1] + 1
    factor = np.zeros((width, width), order="F")
    if problem.l2:
        factor.flat[first * (width + 1) : -1 : width + 1] = math.sqrt(problem.l2)
    panel = min(width, 4 + width // 16)
    for start in range(0, len(X), BLOCK_ROWS):
        rows = X[start : start + BLOCK_ROWS]
        block = np.empty((len(rows), width), order="F")
        block[:, 0] = 1
        block[:, first:-1] = rows
        block[:, -1] = problem.y[start : start + BLOCK_ROWS]
        factor = lapack.dtpqrt(0, panel, factor, block, 1, 1)[0]  # 1: overwrite
    return factor


def _solve_any_rank(A: Array, target: Array) -> Array:
    """Least squares on unit columns, so that their units have no say in the rank."""
    lengths = np.hypot.reduce(A, axis=0, initial=0)
    lengths[lengths == 0] = 1
    rows, columns = A.shape
    padded, free = np.zeros(max(rows, columns)), np.zeros(columns, np.int32)
    padded[:rows] = target
    solution = lapack.dgelsy(A / lengths, padded, free, RANK_CUTOFF, 64 * (rows + columns), 1, 1)[1]
    return solution[:columns] / lengths
