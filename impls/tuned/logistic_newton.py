"""Newton's method in float64, for problems so small that the count of NumPy calls sets the time.

logistic_goal.py states the formulas. All classes share one step length.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dposv

from fitbench import Array

from .logistic_goal import Goal, base_rates
from .logistic_null import NullSpace, stiffeners
from .logistic_outliers import huge_rows

_MAX_STEPS = 50
_LEAST_PIVOT = {4: 1e-3, 8: 1e-10}  # as a share of the Hessian's diagonal, by the size of a float


def is_small(m: int, d: int, classes: int) -> bool:
    # From 100 features, SciPy's LAPACK would wake its own threads beside NumPy's.
    return d < 100 and classes * m * (d + 8) ** 2 < (4e5 if classes == 1 else 1e6)


def newton(X: Array, signs: Array, goal: Goal) -> tuple[Array, Array] | None:
    """The coefficients and the intercepts; None if they do not meet the goal."""
    m, d = X.shape
    columns = np.empty((1 + d, m))  # Aᵀ
    columns[0], columns[1:] = goal.intercept, X.T
    centre = _centre(columns[1:]) if goal.intercept else np.zeros(d)
    against, ridge = np.negative(signs, dtype=np.float64), goal.ridge(d)
    penalty, null = np.diag(ridge), NullSpace(X, goal.intercept)
    # The Hessian only steers, so float32 will do for it until its pivots say otherwise.
    rough = _both_ways(columns, np.float32 if columns.size * d > 1e5 else np.float64)

    def evaluate(weights: Array) -> tuple[float, Array, Array]:
        surprise = weights @ columns * against  # minus the margins
        odds = np.exp(np.minimum(surprise, 40))  # beyond that, the loss is the surprise itself
        loss = np.maximum(np.log1p(odds), surprise, out=surprise).sum()
        return loss + np.vdot(weights * ridge, weights) / 2, weights, odds

    def finish(weights: Array) -> tuple[Array, Array]:
        null.remove_from(weights, goal.l2)
        return goal.layer(weights, centre)

    objective, weights, odds = evaluate(base_rates(signs, d, goal.intercept))
    for _ in range(_MAX_STEPS):
        miss = odds / (1 + odds)
        descent = -((against * miss) @ columns.T + ridge * weights)
        step = _solve(*rough, miss, penalty, descent)
        if step is None and rough[0] is not columns:
            rough = _both_ways(columns, np.float64)
            continue
        if step is None:
            if not null.grow(np.arange(d)):
                break
            squares = np.vecdot(columns, columns)
            stiff = stiffeners(null.directions, 8 / np.where(squares > 0, squares, 8))
            penalty += stiff.T @ stiff
            continue
        decrement, allowed = np.vdot(descent, step), goal.allowance(objective)
        if decrement < 1e3 * allowed:
            # A step that moves no margin by more than `reach` changes no curvature by more than
            # that share, so it leaves under decrement·reach² of the gap.
            reach = np.abs(step @ columns).max()
            if reach < 0.5 and decrement * reach**2 <= allowed:
                return finish(weights + step)
            if 1e6 * decrement <= allowed:  # an outlier's curvature could have hidden the gap
                huge = huge_rows(X, np.abs(columns[1:]).max(axis=1))
                return None if len(huge) else finish(weights)
        objective, weights, odds = _search(evaluate, weights, step, objective, decrement)
        goal.offer(weights, centre)
    return None


def _centre(columns: Array) -> Array:
    """Take out each one's mean, which is returned. A constant column becomes exactly zero."""
    first = columns[:, :1].copy()
    columns -= first
    mean = columns.sum(axis=1, keepdims=True) / columns.shape[1]
    columns -= mean
    return (first + mean)[:, 0]


def _both_ways(columns: Array, dtype: type) -> tuple[Array, Array]:
    """Aᵀ and A, laid out for BLAS's small general products, which beat its symmetric ones."""
    columns = columns.astype(dtype, copy=False)
    return columns, columns.T if len(columns) < 35 else columns.T.copy()


def _solve(
    columns: Array, rows: Array, miss: Array, penalty: Array, vectors: Array
) -> Array | None:
    """H⁻¹·v for each class; None if the features are too nearly dependent to trust it."""
    scaled = columns * (miss - miss * miss).astype(columns.dtype)[:, None]
    solved = np.empty_like(vectors)
    for k, hessian in enumerate(scaled @ rows + penalty):
        factor, solved[k], failed = dposv(hessian, vectors[k])
        pivots = factor.diagonal() ** 2 / hessian.diagonal()
        if failed or not pivots.min() > _LEAST_PIVOT[columns.itemsize]:
            return None
    return solved


def _search(
    evaluate: Callable[[Array], tuple[float, Array, Array]],
    weights: Array,
    step: Array,
    objective: float,
    decrement: float,
) -> tuple[float, Array, Array]:
    """`evaluate` at a multiple of `step` that lowers the objective."""
    best = evaluate(weights + step)
    # A quadratic would fall by decrement / 2. A larger fall means that the curvature is fading.
    if objective - best[0] > 0.56 * decrement:
        further = evaluate(weights + 2 * step)
        return further if further[0] < best[0] else best
    for _ in range(40):
        if best[0] <= objective:
            break
        step = step / 2
        best = evaluate(weights + step)
    return best
