"""A bound on one class's gap that needs neither a penalty nor a Hessian's factor.

If the scaled H has no eigenvalue under a floor, the gap is about ‖g‖² / 2 over that floor at most.
kaczmarz.py shows one, by shrinking a random z to nearly nothing. Its steps would move a unit vector
v by at most the root of Σ q·(a·v)² / ‖a‖², which is vᵀHv times their weight. So if H were flat
along v, much of z's part along v would remain.

Null directions hide no gap, and are taken out of z. What does remain points to any more of them.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.logistic_loss import Point
from .._kernels.loops import inner
from ..logistic_null import NullSpace, stiffeners
from .design import Design
from .hessian import faded
from .kaczmarz import Kaczmarz, Sweep
from .sampling import normals

_UNLIKELY = 1e-6  # z's square along a given direction is smaller once in a thousand times
_KEPT = 1 / 4  # of a unit vector along which H is under the floor, at least
_GONE, _MOVED = _UNLIKELY * _KEPT**2, (1 - _KEPT) ** 2
_SHARE = 0.8  # of the allowance; the rest is for blur.py
# A Newton step moves no margin by over 0.8 if its row has 3.2 times the quadratic gap as its
# curvature. With only such rows in H, the true gap is at most 1.5 times the quadratic one.
_STIFF, _CURVED, _LARGEST = 3.2, 1.5, 0.03


class Floor(NamedTuple):
    """H ⪰ diag(1 / inverse), while the rows keep this curvature."""

    inverse: Array  # (1 + d,)
    curvature: Array  # (1, m)
    most: float  # the quadratic gap for which that is stiff enough

    def gap(self, point: Point, gradient: Array) -> float:
        gap = _quadratic_gap(gradient[0], self.inverse)
        if gap <= self.most:  # lost curvature widens the gap, and leaves each row less stiff
            gap *= faded(self.curvature, point).item() ** 2
        return _CURVED * gap if gap <= self.most else math.inf


def floor_needs(features: int, estimate: float, allowed: float) -> tuple[float, float]:
    """The shrinkage of a sweep that would end the fit, and its weight at most."""
    return features / _GONE, _MOVED * _quadratic(allowed) / estimate


def show_floor(
    design: Design, point: Point, inverse: Array, null: NullSpace, sweep: Sweep, allowed: float
) -> Floor | None:
    """None if some direction is nearly flat, or these rows do not show otherwise."""
    (m, d), most = design.shape, _quadratic(allowed)
    _keep_from((stiff := np.empty_like(point.curvature))[0], point.curvature[0], _STIFF * most)
    state = Kaczmarz(design, point, inverse, sweep, stiff[0], point.ridge)
    for attempt in itertools.count(1):
        # A null direction that the last z hardly had may be the one left unfound, and λ curves it.
        if attempt == 1 or point.l2:
            state.z[:] = normals(attempt, 1 + d)[-1]
            state.z[0] *= design.columns.intercept
        if len(nulls := null.directions):
            nulls = stiffeners(null.about(design.columns.centre) / state.roots, np.ones(1 + d))
        is_gone, fall = state.shrink(_GONE, nulls)
        if is_gone:
            floor = _MOVED / (sweep.weight * math.ceil(state.done / m))
            return Floor(state.roots**2 / floor, stiff, most)
        stuck = (state.z[1:] ** 2 * d > fall).nonzero()[0]  # the others are still falling
        if not null.grow(stuck):
            break
    return None


def _quadratic(allowed: float) -> float:
    return min(_SHARE * allowed / _CURVED, _LARGEST)


@kernel
def _quadratic_gap(gradient: Array, inverse: Array) -> float:
    return inner(gradient, gradient, inverse) / 2


@kernel
def _keep_from(out: Array, values: Array, least: float) -> None:
    for i in range(len(out)):
        out[i] = values[i] if values[i] >= np.float32(least) else 0
