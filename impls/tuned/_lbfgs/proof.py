"""Which bounds on the gap to work out, once its estimate says that the fit may have arrived."""

import math

from fitbench import Array

from .._kernels.logistic_loss import Point
from ..logistic_goal import Goal
from ..logistic_null import NullSpace
from .anchor import Anchor, drop_anchor
from .blur import Blur, blur_of
from .diagonal import Diagonal
from .dual import dual_gap, dual_needs
from .floor import Floor, floor_needs, show_floor
from .gap import gap_bound
from .hessian import HandOver, Hessians
from .kaczmarz import Sweep
from .memory import Memory
from .schedule import Schedule

_BLUR = 0.4  # the share of the tolerance that rounding X may take
_BENT = 0.25  # a share of H; with more from rounding, steps on the copy may not lead to X's optimum
_LARGE = 10**6  # values in X; with fewer, a second look at the blur costs more than it saves
# Errors along one direction do not average out. They count so many times, by whether it is known
# to be flat.
_UNLUCKY = {False: 1.5, True: 8}
_NEARLY = 4  # times the allowance; a dual bound that misses by more is not tried again
_UNPAID = 0.04  # of the allowance; with more left over from a forecast, a dual bound seldom will do
_DUAL_EXCESS = 1e5  # of the penalty's bound; beyond it, a floor costs little more than the dual


class Proof:
    """For one descent on one design."""

    def __init__(
        self,
        point: Point,
        memory: Memory,
        goal: Goal,
        null: NullSpace,
        schedule: Schedule,
        diagonal: Diagonal,
    ) -> None:
        self.point, self.memory, self.goal, self.null = point, memory, goal, null
        self.schedule, self.design, self.diagonal = schedule, schedule.design, diagonal
        self.tries_dual = goal.l2 > 0
        self.floor: Floor | None = None
        self.flat = False  # whether some direction has kept a floor from being shown
        self.anchor: Anchor | None = None
        self.looks_early = goal.certain and math.prod(self.design.shape) > _LARGE  # at the blur

    def bounds(
        self, hessians: Hessians | None, estimate: float, allowed: float, unpaid: float
    ) -> tuple[Array, float] | None:
        """On each class's gap for the design, and on the whole gap for X.

        None if the gradient must first be taken again: for an anchor, or for what is `unpaid`.
        """
        point, memory = self.point, self.memory
        gap = gap_bound(self.design, point, memory, hessians, allowed)
        bound = sum(gap.tolist())
        if self.schedule.may_sweep and bound > allowed > estimate > 0 and not self.floor:
            by_dual = self.tries_dual and bound < _DUAL_EXCESS * allowed
            # An anchor costs fewer steps now than later. A floor would limit what is unseen.
            if self.looks_early and self._anchors(self._blur(hessians, self._unseen() * by_dual)):
                return None
            if not by_dual:
                self._seek_floor(estimate, bound, allowed)
            elif sweep := self._sweep(dual_needs(estimate, bound, allowed), bound / allowed):
                if unpaid**2 > _UNPAID * allowed:
                    return None
                bound = self._by_dual(sweep, bound, allowed)
        if self.floor:
            bound = min(bound, self.floor.gap(point, memory.gradient))
        if not (bound <= allowed and self.goal.certain):
            return gap, bound
        if (blur := self._blur(hessians, self._unseen())).is_harmless:
            return gap, bound + blur.gap
        if self._anchors(blur):
            return None
        if self.flat and not hessians:
            return gap, math.inf  # which calls for them
        raise HandOver

    def _blur(self, hessians: Hessians | None, unseen: float) -> Blur:
        most = _BLUR * self.goal.tol * self.point.objective()
        return blur_of(self.design, self.point, self.memory, hessians, self.anchor, unseen, most)

    def _anchors(self, blur: Blur) -> bool:
        """Drop the anchor if that is needed, and can help."""
        self.looks_early = False
        if blur.is_harmless or self.anchor or self.design.columns.X is None:
            return False
        if blur.bend < _BENT:
            self.anchor, self.schedule.estimates = drop_anchor(self.design, self.point), []
        return bool(self.anchor)

    def _unseen(self) -> float:
        flattest = min(1 / self.point.l2, self.floor.inverse[1:].max() if self.floor else math.inf)
        return float(_UNLUCKY[self.flat] * flattest) if flattest < math.inf else 0.0

    def _sweep(self, needs: tuple[float, float], excess: float) -> Sweep | None:
        return self.schedule.sweep(self.point, self.memory, *needs, excess)

    def _by_dual(self, sweep: Sweep, bound: float, allowed: float) -> float:
        given = self.diagonal.of_hessian(), self.memory.gradient, sweep
        bound = min(bound, dual_gap(self.design, self.point, *given, bound, allowed))
        self.tries_dual = bound < _NEARLY * allowed
        return bound

    def _seek_floor(self, estimate: float, bound: float, allowed: float) -> None:
        needs = floor_needs(self.design.shape[1], estimate, allowed)
        if sweep := self._sweep(needs, bound / allowed):
            given = self.diagonal.of_hessian(), self.null, sweep
            self.floor = show_floor(self.design, self.point, *given, allowed)
            self.flat, self.schedule.may_sweep = not self.floor, bool(self.floor)
