"""Least squares for very tall X: conjugate gradients, guided by a sample's normal equations.

Forming G costs as much as several passes over X, or many over an int16 copy. The matrix S of
every k-th row costs a k-th of that, and as a preconditioner it shrinks the excess by about
n·(k - 1) / m in each pass. Further rows only add to S, so G ⪰ S, and however unlucky the sample,

    excess = gᵀ·G⁻¹·g ≤ gᵀ·S⁻¹·g,    where g = c - G·v
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from fitbench import Array, LinearProblem

from .linear_cholesky import Factor, meets_target
from .linear_costs import Costs
from .linear_gram import trusted_factor
from .linear_passes import normal_equations, residual_equations, shifted

_SURVEYED_ROWS, _HEAVY_SHARE = 64, 0.4  # of a column's squares in them, that one row has
_HEADROOM = 1.25  # over the excess, which leaves the rest of the target to rounding


class Arrival(NamedTuple):
    first: float  # the objective at the start
    least: float  # at the optimum, or less
    excess: float


def solve_sampled(problem: LinearProblem, stride: int) -> Array | None:
    """The flat weights, or None as soon as the sample proves a poor guide."""
    from ._linear_rounded import RoundedPasses

    costs = Costs.of(*problem.X.shape)
    if 2 * costs.least(stride) > costs.gram and _has_heavy_tails(problem.X):
        return None  # a sample would miss the rows that count, and take twice as long
    data = shifted(problem)
    gram, right, total, rounding, _ = normal_equations(data, np.float32, stride)
    if (factor := trusted_factor(gram, rounding)) is None:
        return None
    v = factor.solve(right)
    guess = stride * (total - blas.ddot(v, right))
    copy = RoundedPasses.of(data, factor, v, guess) if costs.favour_rounding(stride) else None
    descend = partial(_descend, problem, factor, v, costs.slowest_useful_shrinkage(bool(copy)))
    if copy:
        if not (end := descend(copy.residual_equations)):
            return None
        if meets_target(problem, end.excess + copy.blur(v, end.first), end.least):
            return data.weights(v)
    elif costs.sampled(stride, rounded=False) > costs.gram:
        return None
    return data.weights(v) if descend(partial(residual_equations, data)) else None


def _has_heavy_tails(X: Array) -> bool:
    rows = X[:: 1 + len(X) // _SURVEYED_ROWS]
    squares = (rows - rows.sum(axis=0) / len(rows)) ** 2
    heavy = squares.max(axis=0) > _HEAVY_SHARE * squares.sum(axis=0)
    return bool(np.count_nonzero(heavy) > len(heavy) / 2)


def _descend(
    problem: LinearProblem,
    factor: Factor,
    v: Array,
    slowest: float,
    equations: Callable[..., tuple[Array, float]],
) -> Arrival | None:
    """Move `v` to the optimum; None once a pass leaves more than `slowest` of the excess."""
    gradient, objective = equations(v)
    first, direction, previous = objective, np.zeros(len(v)), math.inf
    while True:
        guided = factor.solve(gradient)
        excess = blas.ddot(gradient, guided)
        if meets_target(problem, _HEADROOM * excess, objective - excess):
            return Arrival(first, objective - excess, excess)
        if not excess < previous * slowest:
            return None
        direction, previous = guided + excess / previous * direction, excess
        change, curvature = equations(direction, fit_y=False)
        slope = blas.ddot(gradient, direction)
        length = np.divide(slope, curvature)
        v += length * direction
        gradient += length * change
        objective -= length * slope
