"""When new Hessians are worth their cost. Costs are counted, never timed, so a fit repeats."""

import math

import numpy as np

from fitbench import Array

from .design import Design
from .hessian import Plan, PrecisionLimit
from .loss import Point

_MAX_STEPS = 5000
_MAX_HESSIANS = {4: 24, 8: 200}  # by the size of a float
BOUND_SLACK = 10  # the usual ratio of the bound on the gap to its estimate
_PATIENCE = 0.5
_STEPS_AFTER = 3  # that a fit still takes with new Hessians


class Schedule:
    """Weighs the steps that remain, at the present rate, against the price of Hessians."""

    def __init__(self, design: Design, classes: int, warm: bool, budget: float) -> None:
        m, d = design.shape
        # Two products, some twenty sweeps over the margins and weights, and NumPy's overhead.
        self.step_cost = 2 * design.product_cost(classes) + 60 * classes * m + 300 * classes * d + 2e6
        self.max_steps = int(min(_MAX_STEPS, 1 + budget / self.step_cost))
        self.design, self.warm, self.enabled = design, warm, budget == math.inf
        self.built, self.price = 0, 0.0
        self.last: Plan | None = None
        self.estimates: list[float] = []  # of the gap, at each step with this preconditioner

    def due(self, point: Point, estimate: float, gap: Array, allowed: float) -> Plan | None:
        """Note one step's gap, and give the plan of the Hessians to build now, if any."""
        self.estimates.append(estimate)
        excess = max(gap.sum(), BOUND_SLACK * estimate) / allowed
        # Even a plan costs time, so none is made while the last one's price is far from due.
        if not self.enabled or not self._pays(0.8 * self.price, excess):
            return None
        way = float(estimate / point.mass.sum())
        plan = Plan.at(self.design, point, gap, way, self.last, self.built)
        self.price = plan.cost(self.design.shape[0]) / self.step_cost + bool(self.built)
        if not self._pays(self.price, excess):
            return None
        if self.built == _MAX_HESSIANS[self.design.dtype.itemsize]:
            raise PrecisionLimit
        return plan

    def restart(self, plan: Plan) -> None:
        """Note that Hessians were built."""
        self.built, self.last, self.price, self.estimates = self.built + 1, plan, 0.0, []

    def _pays(self, price: float, excess: float) -> bool:
        """Whether to spend `price` steps, with a gap that is `excess` times too large."""
        steps = len(self.estimates) - 1
        if not steps:
            return self.warm and not self.built and price < 4
        if steps < price * _PATIENCE:  # waiting costs little, and later Hessians are nearer the last ones
            return False
        span = max(1, steps // 2)
        rate = np.log(self.estimates[-1 - span] / self.estimates[-1]) / span
        return not rate * (price + _STEPS_AFTER) > np.log(excess)
