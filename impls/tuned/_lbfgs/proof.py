"""Which bounds on the gap to work out, once its estimate says that the fit may have arrived."""

import math

from fitbench import Array

from .._kernels.logistic_loss import Point
from ..logistic_goal import Goal
from ..logistic_null import NullSpace
from .blur import blur_of, unseen_blur
from .dual import dual_gap, dual_needs
from .floor import Floor, floor_needs, show_floor
from .gap import gap_bound
from .hessian import HandOver, Hessians
from .memory import Memory
from .schedule import Schedule

_BLUR = 0.4  # the share of the tolerance that rounding X may take
# Errors along one direction do not average out. They count so many times, by whether it is known
# to be flat.
_UNLUCKY = {False: 1.5, True: 8}
_NEARLY = 4  # times the allowance; a dual bound that misses by more is not tried again
_DUAL_EXCESS = 1e5  # of the penalty's bound; beyond it, a floor costs little more than the dual


class Proof:
    """For one descent on one design."""

    def __init__(
        self, point: Point, memory: Memory, goal: Goal, null: NullSpace, schedule: Schedule
    ) -> None:
        self.point, self.memory, self.goal, self.null = point, memory, goal, null
        self.schedule, self.design = schedule, schedule.design
        self.tries_dual = goal.l2 > 0
        self.floor: Floor | None = None
        self.flat = False  # whether some direction has kept a floor from being shown
        self.needs_floor = False  # or Hessians, as the penalty is too weak

    def bounds(
        self, hessians: Hessians | None, estimate: float, allowed: float
    ) -> tuple[Array, float]:
        """On each class's gap for the design, and on the whole gap for X."""
        point, memory = self.point, self.memory
        gap = gap_bound(self.design, point, memory, hessians, allowed)
        if self.schedule.may_sweep and point.l2 and not (self.needs_floor or self.floor):
            self.needs_floor = unseen_blur(self.design, self._unseen()) > _BLUR * allowed
        bound = math.inf if self.needs_floor and not hessians else sum(gap.tolist())
        if self.schedule.may_sweep and bound > allowed > estimate > 0 and not self.floor:
            if self.tries_dual and bound < _DUAL_EXCESS * allowed:
                bound = self._by_dual(estimate, bound, allowed)
            else:
                self._seek_floor(estimate, bound, allowed)
        if self.floor:
            bound = min(bound, self.floor.gap(point, memory.gradient))
        if not (bound <= allowed and self.goal.certain):
            return gap, bound
        most = _BLUR * self.goal.tol * point.objective()
        if (blur := blur_of(self.design, point, memory, hessians, self._unseen(), most)) <= most:
            return gap, bound + blur
        if self.schedule.may_sweep and not (self.floor or self.needs_floor):
            self.needs_floor = True
            return self.bounds(hessians, estimate, allowed)
        if self.flat and not hessians:
            return gap, math.inf  # which calls for them
        raise HandOver

    def _unseen(self) -> float:
        flattest = min(1 / self.point.l2, self.floor.inverse[1:].max() if self.floor else math.inf)
        return float(_UNLUCKY[self.flat] * flattest) if flattest < math.inf else 0.0

    def _by_dual(self, estimate: float, bound: float, allowed: float) -> float:
        point, memory, needs = self.point, self.memory, dual_needs(estimate, bound, allowed)
        if sweep := self.schedule.sweep(point, memory, *needs, bound / allowed):
            bound = min(bound, dual_gap(self.design, point, memory.gradient, sweep, bound, allowed))
            self.tries_dual = bound < _NEARLY * allowed
        return bound

    def _seek_floor(self, estimate: float, bound: float, allowed: float) -> None:
        needs = floor_needs(self.design.shape[1], estimate, allowed)
        if sweep := self.schedule.sweep(self.point, self.memory, *needs, bound / allowed):
            self.floor = show_floor(self.design, self.point, self.null, sweep, allowed)
            self.flat, self.schedule.may_sweep = not self.floor, bool(self.floor)
