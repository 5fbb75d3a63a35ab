"""When new Hessians are worth their cost, and how much data goes into them.

Costs are counted, never timed, so a fit repeats.
"""

import math

import numpy as np

from fitbench import Array

from .._kernels.logistic_loss import Point
from .._kernels.products import whole_vectors
from .design import Design
from .hessian import HandOver, Plan
from .kaczmarz import Sweep, can_sweep, plan_sweep
from .memory import Memory

BOUND_SLACK = 10  # the usual ratio of the bound on the gap to its estimate
WEAK = 0.35  # a feature is weak if its curvature is under this many times the penalty
_PATIENCE = 0.5  # steps to wait, for each step that Hessians cost: later ones are nearer the last
_ERRATIC = 3  # first steps, which say little about the rate of later ones
_STEPS_AFTER, _AFTER_PROOF = 5.0, 1.0  # that a fit still takes with new Hessians, or as proof
_NEARLY_DUE = 0.8  # of the last plan's price
_SPENT = 1e-8  # of the allowance, in an estimate of the gap
_STUCK = 1e-3  # a change of the estimate, over a step that has led nowhere
_MAX_HESSIANS = {4: 24, 8: 200}  # by the size of a float
_ROW_SHARE = 1 / 7  # for the first Hessian
_ROWS_PER_FEATURE = 256  # with so many, one step takes the gap down a few hundred times
_LEAST_ROWS = 700  # fewer would save less than a Hessian's overhead
_FIRST_ROWS, _LATER_ROWS = 3, 8  # at least, for each feature
_GROWTH = 1.2  # of each next Hessian's rows, so that a hard problem ends up with all
_MINOR = 0.01  # a class with under this share of the largest gap keeps its Hessian
_FADING = 100  # the curvature that is yet to be lost, for each unit of the estimated gap
_LEAST_LASTING = 0.4  # the share of it that is counted in any case
_SLOWEST = 2.5  # the lag that a sweep is expected to have, at most
_LIGHTEST = 0.35  # no sweep weighs less, for each factor of e
_USUAL_FLATTEST = 0.8  # where features are independent; a strong signal makes it less
_STEP_OVERHEAD, _PLAN_OVERHEAD, _CLASS_OVERHEAD = 2e6, 4e6, 4e6  # of Python's calls
_SWEEP_OVERHEAD = 4e6


class Schedule:
    """Weighs the steps that remain, at the present rate, against the price of Hessians.

    warm: the start is near the optimum, so a Hessian taken there will last.
    other: the cost of another method, which takes over where Hessians would be built.
    """

    def __init__(self, design: Design, classes: int, warm: bool, other: float) -> None:
        m, d = design.shape
        sweeps = classes * (60 * m + 300 * d)  # over the scores and the weights
        self.step_cost = 2 * design.product_cost(classes) + sweeps + _STEP_OVERHEAD
        self.design, self.warm, self.other = design, warm, other
        self.price = other / self.step_cost
        self.built, self.features = 0, -1  # how many Hessians, and of how many features the last
        self.estimates: list[float] = []  # of the gap, at each step since
        self.may_sweep = can_sweep(design)

    @property
    def last_estimate(self) -> float:
        return self.estimates[-1] if self.estimates else math.inf

    def sweep(
        self, point: Point, memory: Memory, shrinkage: float, heaviest: float, excess: float
    ) -> Sweep | None:
        """One that meets these needs; None where steps would take away `excess` for less."""
        overhead = _SWEEP_OVERHEAD / self.step_cost
        if not heaviest > _LIGHTEST * math.log(shrinkage):
            return None
        if point.l2 and not self._pays(overhead, 0, excess):
            return None
        flattest = memory.flattest(self.design.columns.variance, point.mass[0])
        slow = min(max(1, _USUAL_FLATTEST / flattest), _SLOWEST)
        step_rows = self.design.shape[0] * self.step_cost / (self.step_cost - _STEP_OVERHEAD)
        if not (sweep := plan_sweep(self.design, shrinkage, heaviest, slow, step_rows)):
            return None
        price = sweep.rows / step_rows + overhead
        return sweep if not point.l2 or self._pays(price, 0, excess) else None

    def due(
        self, point: Point, estimate: float, gap: Array, bound: float, allowed: float
    ) -> Plan | None:
        """Note one step's gap, whose sum is `bound`, and give the Hessians to build now, if any."""
        last = self.last_estimate
        self.estimates.append(estimate)
        # Once only the proof is lacking, Hessians end the fit. Without a penalty, nothing else can.
        arrived = BOUND_SLACK * estimate <= allowed
        after, excess = _AFTER_PROOF if arrived else _STEPS_AFTER, math.inf
        lacks_proof = arrived and not self.built
        if self.may_sweep:  # so a proof is never far off
            excess = _usual_excess(estimate, allowed)
        elif allowed > 0 and (point.l2 or not lacks_proof):
            excess = max(bound, BOUND_SLACK * estimate) / allowed
        is_stuck = arrived and math.isclose(estimate, last, rel_tol=_STUCK)
        if estimate < _SPENT * allowed or is_stuck:  # more steps would only follow the rounding
            after, excess = _AFTER_PROOF, math.inf
        # Even a plan costs time, so none is made while the last one's price is far from due.
        if not self._pays(_NEARLY_DUE * self.price, after, excess):
            return None
        if self.other:
            raise HandOver
        plan = self._plan(point, estimate, gap, lacks_proof)
        self.price = self._cost(plan) / self.step_cost + bool(self.built)
        if self.may_sweep and after == _STEPS_AFTER and excess < math.inf:
            # A sample's errors can slow the steps more than a few correlated features do.
            after = math.log(excess, max(plan.rows / (1 + len(plan.features)), 2))
        if not self._pays(self.price, after, excess):
            return None
        if self.built == _MAX_HESSIANS[self.design.dtype.itemsize]:
            raise HandOver
        self.built, self.features = self.built + 1, len(plan.features)
        self.price, self.estimates, self.may_sweep = self.price / 2, [], False
        return plan

    def least_gain(self, estimate: float, allowed: float) -> float:
        """No Hessians are due while each step divides the estimate by this."""
        excess = _usual_excess(estimate, allowed)
        return float(excess ** (1 / (_NEARLY_DUE * self.price + _STEPS_AFTER)))

    def _pays(self, price: float, after: float, excess: float) -> bool:
        """Whether to spend `price` steps and `after` more, on a gap `excess` times too large."""
        steps = len(self.estimates) - 1
        if not steps:
            return self.warm and not self.built and price < 4
        if steps < max(price * _PATIENCE, _ERRATIC * self.may_sweep) and after != _AFTER_PROOF:
            return False
        span = max(min(steps, 3) if self.may_sweep else 1, steps // 2)  # a step or two may stall
        earlier, now = self.estimates[-1 - span], self.estimates[-1]
        if not earlier > now > 0:
            return True
        return not math.log(earlier / now) / span * (price + after) > math.log(excess)

    def _plan(self, point: Point, estimate: float, gap: Array, for_proof: bool) -> Plan:
        (m, d), built, mass = self.design.shape, self.built, point.mass.sum()
        # Far from the optimum the margins have still to grow, and the curvature to fade.
        lasting = float(max(_LEAST_LASTING, 1 / (1 + _FADING * estimate / mass)))
        least = WEAK * point.l2 * len(gap) / (2**built * lasting * mass)
        features = self._strongest(least) if built < 4 and least else np.arange(d)
        plenty = 0 if for_proof else min(_ROW_SHARE * m, _ROWS_PER_FEATURE * (1 + len(features)))
        enough = (_LATER_ROWS if built else _FIRST_ROWS) * len(features)
        rows = _GROWTH**built * max(plenty, enough, _LEAST_ROWS)
        classes = np.arange(len(gap))
        if len(features) == self.features:
            classes = classes[~(gap < _MINOR * gap.max())]
        return Plan(classes, int(min(m, rows)), features, lasting)

    def _strongest(self, least: float) -> Array:
        """The features with this variance or more, and as many of the next as cost nothing."""
        variance = self.design.columns.variance
        count = whole_vectors(1 + int((variance >= least).sum())) - 1
        if count > 0.9 * len(variance):
            return np.arange(len(variance))
        return np.sort(variance.argpartition(-count)[-count:])

    def _cost(self, plan: Plan) -> float:
        """The sampling, the Gram matrices and their factors."""
        n = 1 + len(plan.features)
        each = (
            100 * self.design.shape[0] + self.design.gram_cost(plan.rows, n) + n**2 * (n / 5 + 60)
        )
        return _PLAN_OVERHEAD + len(plan.classes) * (_CLASS_OVERHEAD + each)


def _usual_excess(estimate: float, allowed: float) -> float:
    """By how many times the gap's bound has yet to fall."""
    return BOUND_SLACK * max(estimate / allowed, 1) if allowed > 0 else math.inf
