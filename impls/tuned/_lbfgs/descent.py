"""Preconditioned L-BFGS for all classes at once: each step is two products with the data.

The preconditioner starts as a diagonal. It is replaced by sampled Hessians whenever those would
cost less than the steps that they save, so an easy problem never pays for one, and a problem
with few features gets nearly Newton's method. logistic_goal.py states the formulas.
"""

import math

import numpy as np

from fitbench import Array

from .._kernels import kernel
from ..logistic_goal import Goal
from .design import Design
from .hessian import PrecisionLimit, Preconditioner
from .loss import Point
from .memory import Memory
from .schedule import BOUND_SLACK, Schedule
from .search import line_search

_RESTING = 0.5  # the share of the allowance that resting classes may take


def lbfgs(
    design: Design, point: Point, goal: Goal, *, warm: bool = False, budget: float = math.inf
) -> tuple[Array, bool]:
    """The weights reached from `point`, and whether they meet the goal.

    warm: `point` is near the optimum, so a Hessian taken there will last.
    budget: give up after this cost, and build no Hessian.
    """
    everyone = np.arange(len(point.weights))
    gradient = _gradient(design, point, everyone)
    precondition, memory = Preconditioner.scaling(design, point), Memory(*gradient.shape)
    schedule = Schedule(design, len(everyone), warm, budget)
    allowed = goal.allowance(point.objective().sum())
    direction, change = np.empty_like(gradient), np.empty_like(point.scores)
    changed, estimate = everyone, np.empty(len(everyone))
    for step in range(schedule.max_steps):
        memory.steer(changed, gradient, precondition, point.mass, direction, estimate)
        if not math.isfinite(total := estimate.sum()):
            break
        gap = estimate * (BOUND_SLACK if goal.certain else 1)
        # The objective and the bound cost time, so they wait until the estimate says "done".
        if total <= allowed or not goal.l2:
            objective = point.objective()
            allowed = goal.allowance(objective.sum())
            if goal.certain or step < 2:
                by_hessian = precondition.gap_bound(design, point, gradient, estimate, allowed)
                # No gap exceeds the objective, which settles a class that has been separated.
                gap = _gap_bound(design, point, gradient, np.fmin(by_hessian, objective), allowed)
            if gap.sum() <= allowed:
                return point.weights, allowed > point.least_gap

        try:
            if plan := schedule.due(point, total, gap, allowed):
                precondition, changed = precondition.refreshed(design, point, plan), plan.classes
                memory.clear(changed)
                schedule.restart(plan)
                continue  # fresh Hessians may show that the goal is met
        except PrecisionLimit:
            break

        changed = _unfinished(gap, allowed)
        steps = direction.take(changed, axis=0)
        line_search(point, changed, gradient, steps, design.scores(steps, change[: len(steps)]))
        memory.add(changed, steps, gradient, _gradient(design, point, changed))
        goal.offer(point.weights, design.columns.centre)
    return point.weights, False


def _gradient(design: Design, point: Point, classes: Array) -> Array:
    """Of the classes that last moved."""
    pull = design.pull_back(point.residual[: len(classes)])
    _subtract_from_penalty(pull, point.ridge, point.weights, classes)
    return pull


@kernel
def _subtract_from_penalty(pull: Array, ridge: Array, weights: Array, classes: Array) -> None:
    for at, k in enumerate(classes):
        for j in range(len(ridge)):
            pull[at, j] = ridge[j] * weights[k, j] - pull[at, j]


def _unfinished(gap: Array, allowed: float) -> Array:
    """The classes that take the next step. Those nearest their optimum sit it out."""
    order = gap.argsort()
    if len(gap) == 1 or not gap[order[0]] <= allowed:
        return order
    return order[gap[order].cumsum().searchsorted(_RESTING * allowed) :]


def _gap_bound(design: Design, point: Point, gradient: Array, known: Array, allowed: float) -> Array:
    """(k,): the gap is gᵀH⁻¹g / 2, so anything that understates H overstates the gap.

    L-BFGS's own estimate misses flat directions that it has not yet met. The penalty misses
    none; nor does a sampled Hessian, once it is discounted for the curvature lost since.
    """

    def with_penalty(slopes: Array) -> Array:
        level = gradient[:, 0] ** 2 / point.mass
        return np.fmin(known, (np.vecdot(slopes, slopes) / point.ridge[-1] + level) / 2)

    gap = with_penalty(gradient[:, 1:])
    if design.columns.intercept and gap.sum() <= allowed < known.sum():
        # The intercept has no penalty. Eliminating it costs a product, so that is left to last.
        mean = design.pull_back(point.curvature)[:, 1:] / point.mass[:, None]
        gap = with_penalty(gradient[:, 1:] - gradient[:, :1] * mean)
    return gap
