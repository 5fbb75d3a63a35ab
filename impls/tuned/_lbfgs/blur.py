"""The gap that is expected from solving for the int16 copy in place of X.

Its errors E change the gradient by Eᵀ·residual, and the scores by E·w. They are independent,
with a variance of at most unit² / 4, so on average these add at most

    Σ residual²·unit² / 4 · trace(H⁻¹) / 2    and    Σ leverage·curvature·unit² / 4 · ‖w‖² / 2

where no row's leverage exceeds 1, and their sum does not exceed 1 + d. The penalty limits the
trace. So do Hessians; and until there are any, so do the steps taken, as an error in the gradient
can have moved the weights no further than L-BFGS has yet reached. What has not been followed is
still in the gradient, where gap.py counts it; unless the error happens to cancel it, so the
flattest direction that there may be adds an `unseen` part to the trace.
"""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.logistic_loss import Point
from .._kernels.loops import dot, of_rank, rank
from .design import PROBES, Design
from .hessian import SAMPLING, Hessians, faded
from .memory import Memory
from .rounded import RoundedDesign

f32 = np.float32
_USUAL_MISS = 0.5  # the mean square of its limit


def blur_of(
    design: Design,
    point: Point,
    memory: Memory,
    hessians: Hessians | None,
    unseen: float,
    most: float,
) -> float:
    """Over all classes. Hessians are asked for the trace only if the answer is near `most`."""
    if not isinstance(design, RoundedDesign):
        return 0.0
    variance, rows = design.ledger.doubt.copy(), (point.signs, point.scores, point.curvature)
    by_scores = _sum_rows(variance, design.units, *rows, point.weights)
    d, flattest = design.shape[1], 1 / point.l2
    trace = np.fmin(d * flattest, d * memory.reach + (np.inf if hessians else unseen))
    if hessians and not variance @ trace / 2 <= most / 2:
        trace = np.fmin(trace, SAMPLING * faded(hessians.sampled, point) * _trace(hessians, point))
    return float(variance @ trace / 2 + by_scores)


def unseen_blur(design: Design, unseen: float) -> float:
    """About what that part adds, whatever the point."""
    if not isinstance(design, RoundedDesign):
        return 0.0
    return _USUAL_MISS * float(design.units @ design.units) / 4 * unseen / 2


def _trace(hessians: Hessians, point: Point) -> Array:
    """(k,): of H⁻¹ over the features."""
    coef = hessians.probes(np.arange(len(point.weights)))[:, :, 1:]
    return np.asarray(np.vecdot(coef, coef).sum(axis=1) / PROBES)


@kernel
def _sum_rows(
    out: Array, units: Array, signs: Array, scores: Array, curvature: Array, weights: Array
) -> float:
    """Add the variance of each class's gradient error. Returns the second of the two sums."""
    total = 0.0
    for k in range(len(scores)):
        pulls, bends, most = f32(0), f32(0), rank(0.0)
        for i in range(len(units)):
            square, bend = units[i] * units[i] / f32(4), curvature[k, i]
            miss = f32(2) * bend if signs[k, i] * scores[k, i] > 0 else f32(1)  # at most
            pulls, bends = pulls + square * miss * miss, bends + square * bend
            most = max(most, rank(square * bend))
        coef = weights[k, 1:]
        out[k] += pulls
        total += min(bends, weights.shape[1] * of_rank(most)) * dot(coef, coef) / 2
    return total
