"""Preconditioned L-BFGS for all classes at once: each step is two products with the data.

The preconditioner starts as a diagonal. It is replaced by sampled Hessians whenever those would
cost less than the steps that they save, so an easy problem never pays for one, and a problem
with few features gets nearly Newton's method. logistic_loss.py states the formulas.
"""

import math

import numpy as np

from fitbench import Array

from .design import Design
from .logistic_hessian import PrecisionLimit, Preconditioner
from .logistic_loss import Goal, Point, line_search
from .logistic_memory import Memory
from .logistic_schedule import Schedule

# While an outlier's margin still grows, its curvature can make the gap look this much too small.
_HIDDEN = 1e4


def lbfgs(
    design: Design,
    signs: Array,
    point: Point,
    goal: Goal,
    *,
    warm: bool = False,
    budget: float = math.inf,
) -> tuple[Array, bool]:
    """The weights reached from `point`, and whether they meet the goal.

    warm: `point` is near the optimum, so a Hessian taken there will last.
    budget: give up after this cost, and build no Hessian.
    """
    gradient = _gradient(design, signs, point)
    precondition, memory = Preconditioner.scaling(design, point), Memory(*gradient.shape)
    schedule = Schedule(design, len(signs), warm, budget)
    allowed = goal.allowance(point.objective.sum())
    for step in range(schedule.max_steps):
        direction = memory.direction(gradient, precondition, point.mass)
        gap = estimate = -0.5 * np.vecdot(gradient, direction)
        if not math.isfinite(total := estimate.sum()):
            break
        # The objective and the bound cost time, so they wait until the estimate says "done".
        if total <= allowed or not goal.l2:
            allowed = goal.allowance(point.objective.sum())
            if goal.certain or step < 2:
                by_hessian = precondition.gap_bound(point, gradient, estimate)
                if (by_hessian <= allowed).any():
                    steady = precondition.reach(design, point, gradient) < 0.5
                    by_hessian *= np.where(steady, 1, _HIDDEN)
                gap = _gap_bound(design, point, gradient, by_hessian, allowed)
            if gap.sum() <= allowed:
                return point.weights, True

        try:
            if plan := schedule.due(point, total, gap, allowed):
                precondition = precondition.refreshed(design, point, plan)
                memory.clear()
                schedule.restart(plan)
                continue  # fresh Hessians may show that the goal is met
        except PrecisionLimit:
            break

        unfinished = ~(gap <= 1e-5 * allowed / len(gap))
        change = design.scores(direction)
        moved = line_search(point, direction, np.multiply(change, signs, out=change), unfinished)
        new_gradient = _gradient(design, signs, moved, scratch=change)
        memory.add(moved.weights - point.weights, new_gradient - gradient)
        point, gradient = moved, new_gradient
        goal.offer(point.weights, design.centre)
    return point.weights, False


def _gradient(design: Design, signs: Array, point: Point, scratch: Array | None = None) -> Array:
    pull = design.pull_back(np.multiply(signs, point.miss, out=scratch))
    return point.ridge * point.weights - pull


def _gap_bound(
    design: Design, point: Point, gradient: Array, by_hessian: Array, allowed: float
) -> Array:
    """(k,): the gap is gᵀH⁻¹g / 2, so anything that understates H overstates the gap.

    L-BFGS's own estimate misses flat directions that it has not yet met. The penalty misses
    none; nor does a sampled Hessian, once it is discounted for the curvature lost since.
    """
    # No gap exceeds the objective, which settles a class that has been separated.
    known = np.fmin(by_hessian, point.objective)

    def with_penalty(slopes: Array) -> Array:
        level = gradient[:, 0] ** 2 / point.mass
        return np.fmin(known, (np.vecdot(slopes, slopes) / point.ridge[-1] + level) / 2)

    gap = with_penalty(gradient[:, 1:])
    if design.intercept and gap.sum() <= allowed < known.sum():
        # The intercept has no penalty. Eliminating it costs a product, so that is left to last.
        mean = design.pull_back(point.curvature)[:, 1:] / point.mass[:, None]
        gap = with_penalty(gradient[:, 1:] - gradient[:, :1] * mean)
    return gap
