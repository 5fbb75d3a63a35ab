"""The `tuned` backend for one-vs-all logistic regression: the choice of method.

    small   Newton's method in float64
    wide    the same problem on m features that span the rows, unless L-BFGS ends first
    other   L-BFGS in float32; in float64 where float32 cannot show that it has arrived

docs/tuned.md explains each.
"""

import math
from dataclasses import replace

import numpy as np

from fitbench import Array, LogisticProblem, backend

from .design import Design, column_centre, lottery
from .logistic_lbfgs import lbfgs
from .logistic_loss import Goal, Point, base_rates
from .logistic_newton import is_small, newton
from .logistic_wide import RowSpace

_WARM_SHARE = 1 / 8  # of the rows, in the fit that starts a tall problem


@backend("tuned", models=["logistic"], effort=None)
def tuned_logistic(problem: LogisticProblem, *, tol: float = 1e-6) -> Array:
    """L-BFGS in float32 on all classes at once, preconditioned by sampled Hessians."""
    classes = np.arange(problem.n_classes)[-problem.outputs :, None]
    signs = (problem.y == classes) * np.float32(2) - 1
    goal = Goal(problem.l2, problem.intercept, tol)
    if problem.on_checkpoint is not None:
        goal = replace(goal, report=lambda *layer: problem.checkpoint(problem.pack(*layer)))
    # Overflow and 0/0 do occur, in trial steps and in classes that have finished. The solvers'
    # comparisons are written so that a NaN is rejected.
    with np.errstate(all="ignore"):
        return problem.pack(*_fit(problem.X, signs, goal))


def _fit(X: Array, signs: Array, goal: Goal) -> tuple[Array, Array]:
    """The coefficients and the intercepts. Each method hands over to a more careful one."""
    if is_small(len(X), X.shape[1], len(signs)):
        centre = column_centre(X) * goal.intercept
        weights, arrived = newton(X, centre, signs, goal)
        if arrived:
            return goal.layer(weights, centre)
    design = Design.of(X, goal.intercept)
    single, wide = design.to_float32(len(signs)), X.shape[1] > len(X)
    # Wide data gets about the time that a change of basis and the fit after it would take.
    weights, arrived = _descend(single, signs, goal, RowSpace.cost(*X.shape) if wide else math.inf)
    if arrived:
        return goal.layer(weights, single.centre)
    weights[:, 0] += weights[:, 1:] @ (design.centre - single.centre)
    del single
    if wide:
        return _fit_in_row_space(design, signs, goal)
    weights, arrived = _descend(design, signs, goal, guess=weights)
    return goal.layer(weights if arrived else _descend(design, signs, goal)[0], design.centre)


def _fit_in_row_space(design: Design, signs: Array, goal: Goal) -> tuple[Array, Array]:
    space = RowSpace.of(design, goal.l2)
    inner = goal
    if report := goal.report:
        inner = replace(goal, report=lambda *layer: report(*space.expand(*layer)))
    return space.expand(*_fit(space.coordinates, signs, inner))


def _descend(
    design: Design, signs: Array, goal: Goal, budget: float = math.inf, guess: Array | None = None
) -> tuple[Array, bool]:
    """L-BFGS from `guess`, or from the fit to a share of the rows, if that beats zero weights."""
    d = design.matrix.shape[1]
    signs, ridge = signs.astype(design.dtype, copy=False), goal.ridge(d)
    weights = base_rates(signs, d, goal.intercept)
    if guess is None:
        guess = _fit_to_sample(design, signs, goal, log_odds=weights[:, 0])
    if guess is not None:
        warm = Point.at(guess, design.scores(guess) * signs, ridge)
        if warm.objective.sum() < signs.size * math.log(2):
            return lbfgs(design, signs, warm, goal, warm=True)
    cold = Point.at(weights, signs * weights[:, :1].astype(signs.dtype), ridge)
    return lbfgs(design, signs, cold, goal, budget=budget)


def _fit_to_sample(design: Design, signs: Array, goal: Goal, log_odds: Array) -> Array | None:
    """Rough weights for a large problem in which even the rarest class has plenty of rows."""
    m, d = design.matrix.shape
    rarest = m / (1 + np.exp(np.abs(log_odds).max()))
    if _WARM_SHARE * rarest <= 5 * d or len(signs) * m * (d + 20) <= 2e6:
        return None
    rows = np.flatnonzero(lottery(m) < _WARM_SHARE)
    # A sample's optimum is itself about d / rows from the whole's, so stop near that.
    rough = Goal(goal.l2 * _WARM_SHARE, goal.intercept, d / len(rows), certain=False)
    weights, arrived = _descend(design.subset(rows), signs.take(rows, axis=1), rough)
    return weights if arrived else None
