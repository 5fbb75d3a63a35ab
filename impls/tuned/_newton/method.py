"""Newton's method on all rows, for problems so small that L-BFGS's set-up would cost more.

logistic_goal.py states the formulas.
"""

import numpy as np

from fitbench import Array

from .._kernels.line_search import line_search
from .._kernels.logistic_loss import Point
from ..logistic_goal import Goal, base_rates
from ..logistic_null import NullSpace
from ..logistic_outliers import Layer, huge_rows
from .system import System

_MAX_STEPS = 50


def is_small(m: int, d: int, classes: int) -> bool:
    # From 100 features, SciPy's LAPACK would wake its own threads beside NumPy's.
    return d < 100 and classes * (m + d) * (d + 12) ** 2 < 5.5e6


def newton(X: Array, signs: Array, goal: Goal) -> Layer | None:
    """None if it does not meet the goal."""
    (m, d), classes = X.shape, np.arange(len(signs))
    weights = base_rates(signs, d, goal.intercept)
    point = Point(weights, weights[:, :1].repeat(m, axis=1), signs, goal.ridge(d), goal.l2)
    system, null = System(X, goal.intercept, point), NullSpace(X, signs, goal.intercept)
    for _ in range(_MAX_STEPS):
        if not (sizes := system.solve()):
            if null.grow(np.arange(d)):
                system.stiffen(null.directions)
            elif system.is_rough:
                system.is_rough = False
            else:
                return None
            continue
        (decrement, reach), allowed = sizes, goal.allowance(point.objective())
        # A step that moves no margin by more than `reach` changes no curvature by more than that
        # share, so it leaves under decrement·reach² of the gap.
        if decrement < 1e3 * allowed and reach < 0.5 and decrement * reach**2 <= allowed:
            weights += system.step
            break
        if 1e6 * decrement <= allowed:  # an outlier's curvature could have hidden the gap
            if len(huge_rows(X, np.abs(system.columns[1:]).max(axis=1))):
                return None
            break
        line_search(point, classes, system.gradient, system.step, system.change)
        goal.offer(weights, system.centre)
    else:
        return None
    null.remove_from(weights, goal.l2)
    return goal.layer(weights, system.centre) if allowed > point.least_gap else None
