"""The choice of method. Each hands over to a more careful one.

first   L-BFGS on an int16 or float32 copy, from the fit to a sample if the problem is very tall
wide    the same problem on m features that span the rows, where that is the quicker way
other   L-BFGS on a float32 copy, if the first was not; then in float64
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fitbench import Array

from ..logistic_goal import Goal, base_rates
from .copies import fastest_copy
from .descent import Descent
from .design import Design
from .floats import DoubleDesign
from .loss import Point
from .rounded import RoundedDesign
from .sampling import lottery
from .wide import RowSpace

_WARM_SHARE = 1 / 8  # of the rows, in the fit that starts a tall problem

Fit = Callable[[Array, Array, Goal], tuple[Array, Array]]


def fit(X: Array, signs: Array, goal: Goal, refit: Fit) -> tuple[Array, Array]:
    """The coefficients and the intercepts. `refit` takes wide data once it is made narrow."""
    design, wide = fastest_copy(X, len(signs), goal), X.shape[1] > len(X)
    descent, arrived = _descend(design, signs, goal, other=RowSpace.cost(*X.shape) if wide else 0)
    if not arrived and not wide and isinstance(design, RoundedDesign):
        del design
        arrived = descent.resume(design := fastest_copy(X, len(signs), goal, may_round=False))
    if not arrived:
        design, guess = DoubleDesign(X, design.columns, design.outliers), descent.point.weights
        if wide:
            return _fit_in_row_space(design, signs, goal, refit)
        del descent
        descent, arrived = _descend(design, signs, goal, guess=guess)
    if not arrived:  # float32 may have led it astray
        descent = _descend(design, signs, goal)[0]
    return goal.layer(descent.point.weights, design.columns.centre)


def _fit_in_row_space(design: Design, signs: Array, goal: Goal, refit: Fit) -> tuple[Array, Array]:
    space = RowSpace.of(design, goal.l2)
    sound: list[Array] = []  # the last layer that the coordinates can bear

    def report(coef: Array, intercept: Array) -> None:
        if space.can_bear(coef):
            sound[:] = coef.copy(), intercept
        if goal.report:
            goal.report(*space.expand(coef, intercept))

    layer = refit(space.coordinates, signs, replace(goal, report=report))
    return space.expand(*(sound if sound and not space.can_bear(layer[0]) else layer))


def _descend(
    design: Design, signs: Array, goal: Goal, other: float = 0, guess: Array | None = None
) -> tuple[Descent, bool]:
    """L-BFGS from `guess`, or from the fit to a share of the rows, if that beats zero weights.

    other: the cost of another method, to which it hands over if that would be quicker.
    """
    m, d = design.shape
    weights, ridge = base_rates(signs, d, goal.intercept), goal.ridge(d)
    if guess is None:
        guess = _fit_to_sample(design, signs, goal, log_odds=weights[:, 0])
    if guess is not None:
        descent = Descent(Point(guess, design.scores(guess), signs, ridge), goal)
        if descent.point.objective() < signs.size * math.log(2):
            return descent, descent.run(design, warm=True)
    scores = weights[:, :1].astype(design.dtype).repeat(m, axis=1)
    descent = Descent(Point(weights, scores, signs, ridge), goal)
    return descent, descent.run(design, warm=False, other=other)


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
    descent, arrived = _descend(design.subset(rows), signs.take(rows, axis=1), rough)
    return descent.point.weights if arrived else None
