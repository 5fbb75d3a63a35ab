"""Preconditioned L-BFGS for all classes at once: each step is two products with the data.

The preconditioner starts as a diagonal. It is replaced by sampled Hessians whenever those would
cost less than the steps that they save, so an easy problem never pays for one, and a problem
with few features gets nearly Newton's method. logistic_goal.py states the formulas.
"""

import contextlib
import math

import numpy as np

from fitbench import Array

from .._kernels import kernel
from ..logistic_goal import Goal
from .design import Design
from .gap import gap_bound
from .hessian import HandOver, Hessians, first_diagonal
from .loss import Point
from .memory import Memory
from .schedule import BOUND_SLACK, Schedule
from .search import line_search

_MAX_STEPS = 5000
_RESTING = 0.5  # the share of the allowance that resting classes may take


def lbfgs(design: Design, point: Point, goal: Goal, schedule: Schedule) -> bool:
    """Move `point` toward the optimum. True if it then meets the goal."""
    with contextlib.suppress(HandOver):
        return _descend(design, point, goal, schedule)
    return False


def _descend(design: Design, point: Point, goal: Goal, schedule: Schedule) -> bool:
    changed = np.arange(len(point.weights))
    gradient, allowed = _gradient(design, point, changed), goal.allowance(point.objective().sum())
    memory, diagonal, hessians = Memory(*gradient.shape), first_diagonal(design, point), None
    direction, estimate = np.empty_like(gradient), np.empty(len(gradient))
    change, near = np.empty_like(point.scores), 100 * allowed
    for step in range(_MAX_STEPS):
        memory.steer(changed, gradient, hessians or diagonal, point.mass, direction, estimate)
        if not math.isfinite(total := estimate.sum()):
            break
        gap = estimate * (BOUND_SLACK if goal.certain else 1)
        # The objective and the bound cost time, so they wait until the estimate is near "done".
        if total <= near or not goal.l2:
            objective = point.objective()
            near = allowed = goal.allowance(objective.sum())
        if total <= allowed or not goal.l2:
            if goal.certain or step < 2:
                gap = gap_bound(design, point, gradient, hessians, objective, estimate, allowed)
            if gap.sum() <= allowed:
                return allowed > point.least_gap

        if plan := schedule.due(point, total, gap, allowed):
            hessians, changed = Hessians.of(design, point, plan, hessians), plan.classes
            memory.clear(changed)
            continue  # fresh Hessians may show that the goal is met

        changed = _unfinished(gap, allowed)
        steps = direction.take(changed, axis=0)
        line_search(point, changed, gradient, steps, design.scores(steps, change[: len(steps)]))
        memory.add(changed, steps, gradient, _gradient(design, point, changed))
        goal.offer(point.weights, design.columns.centre)
    return False


def _unfinished(gap: Array, allowed: float) -> Array:
    """The classes that take the next step. Those nearest their optimum sit it out."""
    order = gap.argsort()
    if len(gap) == 1 or not gap[order[0]] <= allowed:
        return order
    return order[gap[order].cumsum().searchsorted(_RESTING * allowed) :]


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
