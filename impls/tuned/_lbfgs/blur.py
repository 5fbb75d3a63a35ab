"""The gap that is expected from solving for the int16 copy in place of X.

Its errors E change the gradient by Eᵀ·residual, and the scores by E·w. They are independent,
with a variance of at most unit² / 4, so on average these add at most

    Σ residual²·unit² / 4 · trace(H⁻¹) / 2    and    Σ leverage·curvature·unit² / 4 · ‖w‖² / 2

where no row's leverage exceeds 1, and their sum does not exceed 1 + d. The penalty limits the
trace. So do Hessians; and until there are any, so do the steps taken, as an error in the gradient
can have moved the weights no further than L-BFGS has yet reached. What has not been followed is
still in the gradient, where gap.py counts it; unless the error happens to cancel it, so the
flattest direction that there may be adds an `unseen` part to the trace.

After anchor.py's pass, the residuals and w count from where they were then. The errors also add
Σ curvature·unit² / 4 to H's diagonal, and that times w to the gradient.
"""

from typing import NamedTuple

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.logistic_loss import Point
from .._kernels.loops import dot, of_rank, rank
from .anchor import Anchor
from .design import PROBES, Design
from .hessian import SAMPLING, Hessians, faded
from .memory import Memory
from .rounded import RoundedDesign

f32 = np.float32
_UNEVEN = 2  # the first sum counts so many times, as a few flat directions do not average out


class Blur(NamedTuple):
    gap: float  # over all classes
    bend: float  # the most that the errors add to H, as a share of it
    is_harmless: bool


def blur_of(
    design: Design,
    point: Point,
    memory: Memory,
    hessians: Hessians | None,
    anchor: Anchor | None,
    unseen: float,
    most: float,
) -> Blur:
    """`most` is the largest harmless gap. Hessians are asked for the trace only near it."""
    if not isinstance(design, RoundedDesign):
        return Blur(0.0, 0.0, True)
    variance, bends = design.ledger.doubt.copy(), np.empty(len(point.weights))
    moves, changes = point.weights, design.ledger.paid
    if anchor:
        moves, changes = moves - anchor.weights, changes - anchor.paid
    by_scores = _sum_rows(variance, bends, design.units, point.curvature, changes, moves)
    d, flattest = design.shape[1], 1 / point.l2
    trace = np.fmin(d * flattest, d * memory.reach + (np.inf if hessians else unseen))
    if hessians and not variance @ trace / 2 + by_scores <= most / 2:
        trace = np.fmin(trace, SAMPLING * faded(hessians.sampled, point) * _trace(hessians, point))
    gap = float(variance @ trace / 2 + by_scores)
    return Blur(gap, max((bends * trace).tolist()), gap <= most)


def _trace(hessians: Hessians, point: Point) -> Array:
    """(k,): of H⁻¹ over the features."""
    coef = hessians.probes(np.arange(len(point.weights)))[:, :, 1:]
    return np.asarray(np.vecdot(coef, coef).sum(axis=1) / PROBES)


@kernel
def _sum_rows(
    variance: Array, bends: Array, units: Array, curvature: Array, changes: Array, moves: Array
) -> float:
    """Add the mean square of each class's gradient error. Returns the second of the two sums."""
    total = 0.0
    for k in range(len(curvature)):
        pulls, added, most = f32(0), f32(0), rank(0.0)
        for i in range(len(units)):
            square, bend = units[i] * units[i] / f32(4), curvature[k, i]
            pulls += changes[k, i] * changes[k, i] * f32(_UNEVEN / 4)
            added, most = added + square * bend, max(most, rank(square * bend))
        moved = dot(moves[k, 1:], moves[k, 1:])
        variance[k] += pulls + added * added * moved
        bends[k] = added
        total += min(added, moves.shape[1] * of_rank(most)) * moved / 2
    return total
