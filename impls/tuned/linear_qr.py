"""Least squares by QR, which is accurate however ill-conditioned X is.

[ 1  X    y ]       [ R  c ]
[ 0  √λ·I 0 ]  = Q· [ 0  ρ ]        and the weights solve R·(b, w) = c.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import blas, lapack

from fitbench import Array, LinearProblem

from .row_basis import row_basis

BLOCK_ROWS = 1024
WELL_POSED = 1e-10  # the least reciprocal condition number at which R is simply inverted
RANK_CUTOFF = 1e-13  # a smaller singular value, relative to its columns' length, is rounding
OFFSET_SHARE = 0.01  # of a column's offset, that counts toward that length: it is rounded but once
LARGE_OFFSET = 1e6  # which would use up digits; to take away a smaller one only slows a tiny fit


def solve_qr(problem: LinearProblem) -> Array:
    """The flat weights, for m ≥ n or λ > 0."""
    origin = problem.X[0]
    if problem.intercept and blas.dnrm2(origin) > LARGE_OFFSET:
        offsets = np.append(0, OFFSET_SHARE * math.sqrt(len(problem.X)) * origin)
        weights = _solve_any_rank(*_triangular_factor(problem, origin), offsets)
        weights[0] -= blas.ddot(origin, weights[1:])
        return weights
    R, c = _triangular_factor(problem)
    return blas.dtrsv(R, c) if lapack.dtrcon(R)[0] > WELL_POSED else _solve_any_rank(R, c)


def solve_wide_qr(problem: LinearProblem) -> Array:
    """The flat weights, for m ≤ n. This last resort holds a float64 copy of X."""
    X, y = problem.X, problem.y
    if not problem.l2:
        design = np.column_stack([np.ones(len(X)), X]) if problem.intercept else X
        return _solve_any_rank(design, y)
    # The optimum lies in the span of the rows: with X = L·Qᵀ and w = Q·u, u has m entries.
    origin = X[0] if problem.intercept else np.zeros(X.shape[1])
    L, Q = row_basis(X, origin, problem.l2)
    bias, u = np.split(solve_qr(replace(problem, X=L)), [int(problem.intercept)])
    coef = blas.dgemv(1, Q.T, u, trans=1)
    return np.concatenate([bias - blas.ddot(origin, coef), coef])


def _triangular_factor(problem: LinearProblem, origin: Array | None = None) -> tuple[Array, Array]:
    """R and c for X - origin, updated by a block of rows at a time, so X is never copied whole."""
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
        block[:, first:-1] = rows if origin is None else rows - origin
        block[:, -1] = problem.y[start : start + BLOCK_ROWS]
        factor = lapack.dtpqrt(0, panel, factor, block, 1, 1)[0]  # 1: overwrite
    return factor[:-1, :-1], factor[:-1, -1]


def _solve_any_rank(A: Array, target: Array, offsets: Array | float = 0) -> Array:
    """Least squares on unit columns, so that their units have no say in the rank."""
    lengths = np.hypot(np.hypot.reduce(A, axis=0, initial=0), offsets)
    lengths[lengths == 0] = 1
    rows, columns = A.shape
    padded, free = np.zeros(max(rows, columns)), np.zeros(columns, np.int32)
    padded[:rows] = target
    solution = lapack.dgelsy(A / lengths, padded, free, RANK_CUTOFF, 64 * (rows + columns), 1, 1)[1]
    return solution[:columns] / lengths
