"""A bound on one class's gap that needs neither a penalty nor a Hessian's factor.

Scale H to a diagonal of about 1. If no eigenvalue is under a floor, the gap is about ‖g‖² / 2 over
that floor at most. Conjugate gradients show it, from a random vector z: their residual is p(H)·z,
for a polynomial p that falls from 1 at 0 to its first root. So along an eigenvector under the
floor, p(floor) of z would remain. The residuals are orthogonal, so z's square along it is at most
1 / Σ (p(floor) / ‖residual‖)². Some of the rows are enough, as fewer only understate H.

H is braced along its null directions, which hide no gap. A failure points to any more of them.
"""

import math

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.loops import add_multiple, dot
from .._kernels.rounded_scores import foresee, room_to_foresee
from ..logistic_null import NullSpace, stiffeners
from .design import Design, unfold_offset
from .hessian import inverse_diagonal
from .loss import Point
from .rounded import RoundedDesign
from .sampling import normals

_UNLIKELY = 1e-6  # z's square along a given direction is smaller once in a thousand times
_SHARE = 0.5  # of the allowance; the rest is for blur.py
# A Newton step moves no margin by over 0.8 if its row has 3.2 times the quadratic gap as its
# curvature. With only such rows in H, the true gap is at most 1.5 times the quadratic one.
_STIFF, _CURVED, _LARGEST = 3.2, 1.5, 0.03
_HEADROOM = 4  # of the least eigenvalue that independent features would have, over the floor
_SUSPECTS = 32  # features, among which null directions are looked for
_ROWS_PER_FEATURE = 6  # with fewer, the further steps cost more than the rows save


def can_show_floor(design: Design) -> bool:
    m, d = design.shape
    return isinstance(design, RoundedDesign) and design.outputs == 1 and m > 2 * d


def rows_for(design: Design, estimate: float, allowed: float) -> int:
    """As many as should do, if the features are independent; 0 if all would not."""
    m, d = design.shape
    rows = (math.sqrt(d) + math.sqrt(_HEADROOM * m * abs(estimate) / _quadratic(allowed))) ** 2
    return int(min(max(rows, _ROWS_PER_FEATURE * d), m)) if rows <= m else 0


def steps_for(rows: int, features: int) -> float:
    return math.log(10 * features / _UNLIKELY) / math.log(rows / features)


def gap_above_floor(
    design: Design, point: Point, gradient: Array, null: NullSpace, rows: int, allowed: float
) -> float:
    """Half of `allowed` or less; or infinity, if the first `rows` do not show that."""
    assert isinstance(design, RoundedDesign)
    gap, scales = _quadratic(allowed), inverse_diagonal(design.columns.variance, point)
    X, units, *centring = design.parts
    product = X[:rows], units[:rows], *centring, *room_to_foresee(rows, design.shape[1])
    vectors = np.empty((3, len(point.ridge))), np.zeros((3, rows), np.float32)
    start = normals(len(point.ridge)), gradient[0], scales[0], point.ridge, point.curvature[0]
    steps = int(2.5 * steps_for(rows, design.shape[1])) + 4
    while True:
        braces = stiffeners(null.directions, scales[0] * (len(X) / rows))
        if _show_floor(*vectors, *start, braces, gap, steps, product):
            return _CURVED * gap
        shares = vectors[0][1, 1:] ** 2 / scales[0, 1:]  # the last direction leans to the flattest
        if not null.grow(shares.argsort()[-_SUSPECTS:]):
            return math.inf


def _quadratic(allowed: float) -> float:
    return min(_SHARE * allowed / _CURVED, _LARGEST)


@kernel
def _show_floor(
    vectors: Array,
    per_row: Array,
    z: Array,
    gradient: Array,
    scales: Array,
    ridge: Array,
    curvature: Array,
    braces: Array,
    gap: float,
    steps: int,
    product: tuple[Array, ...],
) -> bool:
    """Whether H is over the floor that makes the quadratic gap `gap`. `scales` precondition."""
    residual, direction, image = vectors[0], vectors[1], vectors[2]
    change, stiff, zeros = per_row[0], per_row[1], per_row[2]
    _, units, offset, intercept, forecast, pull = product[:6]
    for i in range(len(stiff)):
        stiff[i] = -curvature[i] if curvature[i] >= _STIFF * gap else 0
    floor = 0.0
    for j in range(len(z)):
        floor += gradient[j] ** 2 * scales[j] / (2 * gap)
        residual[j], direction[j] = z[j] / np.sqrt(scales[j]), z[j] * np.sqrt(scales[j])
    size, at_floor, toward = 1.0 * dot(z, z), 1.0, 1.0  # ‖residual‖², and two polynomials
    evidence = 1 / size
    for _ in range(steps):
        foresee(change, direction, zeros, stiff, zeros, False, *product)
        for i in range(len(change)):
            change[i] = forecast[i] / units[i]
        unfold_offset(image, pull, change, offset, intercept)
        for j in range(len(z)):
            image[j] += ridge[j] * direction[j]
        for brace in braces:
            add_multiple(image, dot(brace, direction), brace)
        length, last, size = size / dot(direction, image), size, 0.0
        add_multiple(residual, -length, image)
        for j in range(len(z)):
            size += residual[j] ** 2 * scales[j]
        at_floor -= length * floor * toward
        if not (length > 0 and at_floor > 0):
            return False
        evidence += at_floor**2 / size
        if evidence * _UNLIKELY >= 1:
            return True
        toward = at_floor + size / last * toward
        for j in range(len(z)):
            direction[j] = residual[j] * scales[j] + size / last * direction[j]
    return False
