"""The choice of method. Each hands over to a more careful one.

first   L-BFGS in float32, from the fit to a sample if the problem is very tall
wide    the same problem on m features that span the rows, where that is the quicker way
other   L-BFGS in float64
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fitbench import Array

from ..logistic_goal import Goal, base_rates
from .copies import single_precision
from .descent import lbfgs
from .design import Design, DoubleDesign
from .loss import Point
from .sampling import lottery
from .schedule import Schedule
from .wide import RowSpace

_WARM_SHARE = 1 / 8  # of the rows, in the fit that starts a tall problem

Fit = Callable[[Array, Array, Goal], tuple[Array, Array]]


def fit(X: Array, signs: Array, goal: Goal, refit: Fit) -> tuple[Array, Array]:
    """The coefficients and the intercepts. `refit` takes wide data once it is made narrow."""
    design, wide = single_precision(X, len(signs), goal.intercept, goal.l2), X.shape[1] > len(X)
    weights, arrived = _descend(design, signs, goal, other=RowSpace.cost(*X.shape) if wide else 0)
    if arrived:
        return goal.layer(weights, design.columns.centre)
    design = DoubleDesign(X, design.columns, design.outliers)
    if wide:
        return _fit_in_row_space(design, signs, goal, refit)
    weights, arrived = _descend(design, signs, goal, guess=weights)
    if not arrived:  # float32 may have led it astray
        weights = _descend(design, signs, goal)[0]
    return goal.layer(weights, design.columns.centre)


def _fit_in_row_space(design: Design, signs: Array, goal: Goal, refit: Fit) -> tuple[Array, Array]:
    space = RowSpace.of(design, goal.l2)
    inner = goal
    if report := goal.report:
        inner = replace(goal, report=lambda *layer: report(*space.expand(*layer)))
    return space.expand(*refit(space.coordinates, signs, inner))


def _descend(
    design: Design, signs: Array, goal: Goal, other: float = 0, guess: Array | None = None
) -> tuple[Array, bool]:
    """L-BFGS from `guess`, or from the fit to a share of the rows, if that beats zero weights.

    other: the cost of another method, to which it hands over if that would be quicker.
    """
    (m, d), classes = design.shape, len(signs)
    weights, ridge = base_rates(signs, d, goal.intercept), goal.ridge(d)
    if guess is None:
        guess = _fit_to_sample(design, signs, goal, log_odds=weights[:, 0])
    if guess is not None:
        warm = Point(guess, design.scores(guess), signs, ridge)
        if warm.objective().sum() < signs.size * math.log(2):
            return guess, lbfgs(design, warm, goal, Schedule(design, classes, warm=True))
    cold = Point(weights, weights[:, :1].astype(design.dtype).repeat(m, axis=1), signs, ridge)
    return weights, lbfgs(design, cold, goal, Schedule(design, classes, other=other))


def _fit_to_sample(design: Design, signs: Array, goal: Goal, log_odds: Array) -> Array | None:
    """Rough weights for a large problem in which even the rarest class has plenty of rows."""
    m, d = design.shape
    if len(signs) * m * (d + 20) <= 2e6:
        return None
    rarest = m / (1 + np.exp(np.abs(log_odds).max()))
    if _WARM_SHARE * rarest <= 5 * d:
        return None
    rows = np.flatnonzero(lottery(m) < _WARM_SHARE)
    # A sample's optimum is itself about d / rows from the whole's, so stop near that.
    rough = Goal(goal.l2 * _WARM_SHARE, goal.intercept, d / len(rows), certain=False)
    weights, arrived = _descend(design.subset(rows), signs.take(rows, axis=1), rough)
    return weights if arrived else None
