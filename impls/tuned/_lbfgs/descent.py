"""Preconditioned L-BFGS for all classes at once: a step is two products with the data.

The preconditioner starts as a diagonal. It is replaced by sampled Hessians whenever those would
cost less than the steps that they save, so an easy problem never pays for one, and a problem
with few features gets nearly Newton's method. logistic_goal.py states the formulas.
"""

import contextlib
import math

import numpy as np

from fitbench import Array

from .._kernels.line_search import line_search
from .._kernels.logistic_loss import Point
from ..logistic_goal import Goal
from ..logistic_null import NullSpace
from .design import Design
from .diagonal import Diagonal
from .forecast import Forecast
from .hessian import HandOver, Hessians, Plan
from .memory import Memory
from .proof import Proof
from .rounded import RoundedDesign
from .schedule import BOUND_SLACK, Schedule
from .sprint import Sprint

_MAX_STEPS = 5000
_UNPROVEN = 0.04  # of the allowance: over this estimate, only a penalty or Hessians can end a fit
_RESTING = 0.5  # the share of the allowance that resting classes may take


class Descent:
    """Moves `point` toward the optimum. It holds no design, so one can make room for the next."""

    def __init__(self, point: Point, goal: Goal, null: NullSpace) -> None:
        self.point, self.goal, self.memory = point, goal, Memory(*point.weights.shape)
        self.hessians: Hessians | None = None
        self.null = null
        self.all = np.arange(len(point.weights))

    def run(self, design: Design, warm: bool, other: float = 0) -> bool:
        """True if it meets the goal. See `Schedule` for the arguments."""
        with contextlib.suppress(HandOver):
            arrived = self._descend(design, Schedule(design, len(self.all), warm, other))
            self.null.remove_from(self.point.weights, self.goal.l2)
            return arrived
        return False

    def resume(self, design: Design) -> bool:
        """Go on with a finer copy of the same data, and all that has been learnt of it."""
        self.point.tilt.fill(0)
        self.point.move_to(design.scores(self.point.weights))
        return self.run(design, warm=not self.hessians)

    def _descend(self, design: Design, schedule: Schedule) -> bool:
        point, goal, memory, changed = self.point, self.goal, self.memory, self.all
        if forecast := Forecast.of(design):
            pull, unpaid = forecast.start(point, changed)
        else:
            pull, unpaid = design.pull_back(point.residual, changed), 0.0
        memory.start(point, pull)
        diagonal, change = Diagonal(design, point), np.empty_like(point.scores)
        sprint = None
        if isinstance(design, RoundedDesign) and design.outputs == 1:
            sprint = Sprint(design, point, memory, forecast, diagonal)
        allowed, slack = goal.allowance(point.objective()), BOUND_SLACK if goal.certain else 1
        near, proof = 100 * allowed, Proof(point, memory, goal, self.null, schedule, diagonal)
        for step in range(_MAX_STEPS):
            estimate = memory.steer(changed, self.hessians or diagonal)
            if not math.isfinite(estimate):
                break
            if not self.hessians and diagonal.improves(schedule.last_estimate, estimate):
                schedule.estimates = []  # they say nothing of the steps to come
                continue
            # The objective and the bound cost time, so they wait until the estimate is near "done".
            if estimate <= near or (not goal.l2 and estimate < 1):  # the rows may be separated
                near = allowed = goal.allowance(point.objective())
            if not (estimate <= allowed and (goal.certain or step < 2)):
                gap, bound, scale = memory.estimates, slack * estimate, slack
            elif bounds := proof.bounds(self.hessians, estimate, allowed, unpaid):
                (gap, bound), scale = bounds, 1
            else:
                changed, unpaid = self.all, 0.0
                memory.start(point, design.pull_back(point.residual, changed))
                continue

            if bound <= allowed:
                if not unpaid or (math.sqrt(abs(bound)) + unpaid) ** 2 <= allowed:
                    return allowed > point.least_gap
                memory.start(point, design.pull_back(point.residual, changed))
                unpaid = 0.0
            elif plan := schedule.due(point, estimate, gap, bound, allowed):
                changed = self._rebuild(design, plan)  # which may show that the goal is met
            elif sprint:
                unpaid = self._sprint(sprint, schedule, estimate, allowed)
            else:
                if len(gap) > 1:
                    changed = _unfinished(gap, allowed / scale)
                self._step(design, changed, change[: len(changed)])
        return False

    def _step(self, design: Design, classes: Array, change: Array) -> None:
        point, memory = self.point, self.memory
        steps = memory.direction if len(self.all) == 1 else memory.direction.take(classes, axis=0)
        line_search(point, classes, memory.gradient, steps, design.scores(steps, change))
        memory.add(point, classes, steps, design.pull_back(point.residual, classes))
        self.goal.offer(point.weights, design.columns.centre)

    def _sprint(self, sprint: Sprint, schedule: Schedule, estimate: float, allowed: float) -> float:
        """Returns the most that the new gradient may hide of the gap's square root."""
        goal, until = self.goal, math.inf
        if not (self.hessians or goal.report):
            until = allowed * (_UNPROVEN if goal.certain and not goal.l2 else 1)
        passed, unpaid = sprint.run(until, schedule.least_gain(estimate, allowed))
        schedule.estimates += passed
        goal.offer(self.point.weights, schedule.design.columns.centre)
        return unpaid

    def _rebuild(self, design: Design, plan: Plan) -> Array:
        """Returns the classes that have new Hessians."""
        old, self.hessians = self.hessians, None  # even a failure uses them up
        self.hessians = Hessians.of(design, self.point, plan, old, self.null)
        self.memory.clear(plan.classes)
        return plan.classes


def _unfinished(gap: Array, allowed: float) -> Array:
    """The classes that take the next step. Those nearest their optimum sit it out."""
    order = gap.argsort()
    if not gap[order[0]] <= allowed:
        return order
    return order[gap[order].cumsum().searchsorted(_RESTING * allowed) :]
