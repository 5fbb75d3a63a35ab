"""Least squares for very tall X: conjugate gradients, guided by a sample's normal equations.

Forming G costs as much as several plain passes over X. The matrix S of every k-th row costs a
k-th of that, and as a preconditioner it shrinks the excess by about n·(k - 1) / m in each pass.
Further rows can only add to S, so G ⪰ S, and however unlucky the sample,

    excess = gᵀ·G⁻¹·g ≤ gᵀ·S⁻¹·g,    where g = c - G·v
"""

import math

import numpy as np
from scipy.linalg import blas

from fitbench import Array, LinearProblem

from .linear_cholesky import GAP, meets_target
from .linear_gram import trusted_factor
from .linear_passes import normal_equations, residual_equations, shifted

LARGE = 2_000_000  # values in X; under this, the passes' fixed costs undo the gain
STRIDES = (3, 5, 7, 11, 17, 23, 37, 53)  # primes, which seldom fall in step with a pattern


def best_stride(rows: int, features: int) -> int | None:
    """The k that should be fastest; None if forming all of G should be."""

    if rows * features < LARGE:
        return None

    def passes(stride: int) -> float:
        shrinkage = 1.1 * features * (stride - 1) / rows
        if shrinkage > 0.25:
            return math.inf
        return math.ceil(math.log(GAP / stride, shrinkage)) + _gram_passes(features) / stride

    stride = min(STRIDES, key=passes)
    return stride if passes(stride) < 0.85 * _gram_passes(features) else None


def solve_sampled(problem: LinearProblem, stride: int) -> Array | None:
    """The flat weights, or None as soon as the sample proves a poor guide."""
    data = shifted(problem, np.float32)
    gram, right, _, rounding = normal_equations(data, np.float32, stride)
    factor = trusted_factor(gram, rounding)
    if factor is None:
        return None
    v = factor.solve(right)
    gradient, objective = residual_equations(data, v)
    direction, previous = np.zeros(len(v)), math.inf
    while True:
        guided = factor.solve(gradient)
        excess = blas.ddot(gradient, guided)
        if meets_target(problem, excess, objective - excess):
            return data.weights(v)
        if not excess < previous * _slowest_useful_shrinkage(problem.X.shape[1]):
            return None
        direction, previous = guided + excess / previous * direction, excess
        change, curvature = residual_equations(data, direction, fit_y=False)
        length = np.divide(excess, curvature)
        v += length * direction
        gradient += length * change
        objective -= length * excess


def _gram_passes(features: int) -> float:
    """What forming G in float32 costs, in plain passes. Measured; it affects speed alone."""
    return max(1.3, 0.6 + features / 130)


def _slowest_useful_shrinkage(features: int) -> float:
    """Any slower, and four more digits would take longer than forming G."""
    return 1e-4 ** (1 / _gram_passes(features))
