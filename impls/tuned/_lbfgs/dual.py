"""A sharper form of the penalty's bound on one class's gap, at a fraction of a step's cost.

That bound is about ‖g‖² / 2λ, as if the rows had no curvature. But write g = δ·A + remainder, with
kaczmarz.py. To move each row's residual by its δ gives a point of the dual problem, by which

    gap ≤ Σ δ² / 2(curvature - |δ|)  +  the penalty's bound for the remainder
"""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.logistic_loss import Point
from .design import Design
from .gap import by_penalty
from .kaczmarz import Kaczmarz, Sweep

_ROWS_SHARE, _REMAINDER_SHARE = 0.6, 0.07  # of the allowance, that each should take
_NO_NULLS = np.empty((0, 0))


def dual_needs(estimate: float, bound: float, allowed: float) -> tuple[float, float]:
    """The shrinkage of a sweep that would end the fit, and its weight at most."""
    return bound / (_REMAINDER_SHARE * allowed), _ROWS_SHARE * allowed / estimate


def dual_gap(
    design: Design,
    point: Point,
    inverse: Array,
    gradient: Array,
    sweep: Sweep,
    bound: float,
    allowed: float,
) -> float:
    """`bound` is the penalty's, for the whole gradient."""
    state = Kaczmarz(design, point, inverse, sweep, point.curvature[0], np.zeros(len(point.ridge)))
    z = np.multiply(gradient[0], state.roots, out=state.z)
    state.shrink(z @ z * _REMAINDER_SHARE * allowed / bound, _NO_NULLS)
    of_rows, remainder = _divergence(state.taken, point.curvature[0]), (z / state.roots)[None]
    return of_rows + float(by_penalty(design, point, remainder, point.objectives, allowed)[0])


@kernel
def _divergence(moves: Array, curvature: Array) -> float:
    total = np.float32(0)
    for i in range(len(moves)):
        total += moves[i] * moves[i] / max(curvature[i] - abs(moves[i]), np.float32(0))
    return float(total) / 2
