"""A bound on one class's gap that needs neither a penalty nor a Hessian's factor.

Scale H to a diagonal of about 1. If no eigenvalue is under a floor, the gap is about ‖g‖² / 2 over
that floor at most. Kaczmarz's method shows one. From a random vector z, it takes away the part
along each row a in turn, times 2q / (1 + q), with q in proportion to the row's curvature. In the
directions that the rows can see, every d rows or so shrink ‖z‖² by a factor of e.

The same steps move a unit vector v by at most the root of Σ q·(a·v)² / ‖a‖², which is a known
multiple of vᵀHv. So if H were flat along v, much of z's part along v would remain. Null directions
hide no gap, and are taken out of z. What does remain points to any more of them.
"""

import math
from typing import NamedTuple

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.loops import add_multiple, dot
from .._kernels.round_trip import TRIP_ROWS
from .._kernels.rounded_scores import foresee, room_to_foresee
from ..logistic_null import NullSpace, stiffeners
from .design import Design, unfold_offset
from .hessian import faded, inverse_diagonal
from .loss import Point
from .rounded import RoundedDesign
from .sampling import normals

f32 = np.float32
_UNLIKELY = 1e-6  # z's square along a given direction is smaller once in a thousand times
_KEPT = 1 / 4  # of a unit vector along which H is under the floor, at least
_GONE = _UNLIKELY * _KEPT**2
_SHARE = 0.8  # of the allowance; the rest is for blur.py
# A Newton step moves no margin by over 0.8 if its row has 3.2 times the quadratic gap as its
# curvature. With only such rows in H, the true gap is at most 1.5 times the quadratic one.
_STIFF, _CURVED, _LARGEST = 3.2, 1.5, 0.03
HIGHEST_FLOOR = 0.07  # that a sweep can show
_BLOCK = 7  # times √d rows, which weighs a block's overhead against its overlap
_FASTEST = 2.0  # pace
_PATIENCE, _CHECKS = 3, 10  # times the rows expected; and in those rows
_STALLED, _CRAWLING = 1e-3, 0.85  # shares of ‖z‖², that fall and that remain between two checks
_STEADY = 0.7  # of a fall, that the next one has
_OVERSHOOT = 1.5  # of the step that would leave the least of z
_SUSPECTS = 48  # features at most, among which null directions are looked for


class Sweep(NamedTuple):
    """How the rows are gone through, from the first and round again."""

    height: int  # rows that are taken at once. They overlap as if each had so many more features.
    pace: float  # q for a row of average curvature. Less takes longer, for a higher floor.
    rows: float  # that it should take
    floor: float  # that one round shows; k rounds show a k-th of it


def floor_needed(estimate: float, allowed: float) -> float:
    return abs(estimate) / _quadratic(allowed)


def sweep_for(design: Design, floor: float, slow: float, spare_rows: float) -> Sweep | None:
    """One that should show this floor, with at most `spare_rows` more than the quickest takes.

    slow: by how much the flattest directions lag behind those of independent features.
    """
    (m, d), pace, most = design.shape, min(2 * slow - 1, _FASTEST), math.inf
    height = math.ceil(_BLOCK * math.sqrt(d) / TRIP_ROWS) * TRIP_ROWS
    while True:
        lag = max((1 + pace) / 2, slow) * (1 + pace) / (2 * pace)
        rows = math.log(d / _GONE) * (d + height) * lag
        if not rows <= (most := min(most, rows + spare_rows)):
            return None
        sweep = Sweep(height, pace, rows, (1 - _KEPT) ** 2 * (d + height) / (m * pace))
        if (reach := sweep.floor / math.ceil(rows / m)) >= floor:
            return sweep
        pace *= 0.8 * reach / floor


class Floor(NamedTuple):
    """H ⪰ diag(1 / inverse), while the rows keep this curvature."""

    inverse: Array  # (1 + d,)
    curvature: Array  # (1, m)
    most: float  # the quadratic gap for which that is stiff enough

    def gap(self, point: Point, gradient: Array) -> float:
        gap = float(gradient[0] ** 2 @ self.inverse) / 2
        if gap <= self.most:
            gap *= faded(self.curvature, point)[0] ** 2
        return _CURVED * gap if gap <= self.most else math.inf


def can_show_floor(design: Design) -> bool:
    m, d = design.shape
    return isinstance(design, RoundedDesign) and design.outputs == 1 and m > 2 * d


def show_floor(
    design: Design, point: Point, null: NullSpace, sweep: Sweep, allowed: float
) -> Floor | None:
    """None if some direction is nearly flat, or these rows do not show otherwise."""
    assert isinstance(design, RoundedDesign)
    (m, d), most = design.shape, _quadratic(allowed)
    vectors, stiff = np.empty((4, 1 + d)), np.empty_like(point.curvature)
    z, roots, done = vectors[0], vectors[1], 0
    scales = inverse_diagonal(design.columns.variance, point)
    _start(vectors, stiff, normals(1 + d), scales, point.curvature, _STIFF * most)
    z[0] *= design.columns.intercept
    sizes = sweep.pace * m / point.mass[0], (d + sweep.height) / point.mass[0]
    room = np.zeros((3, sweep.height), f32), room_to_foresee(sweep.height, d)
    operands = vectors, stiff[0], point.ridge, sizes, design.parts, *room
    while True:
        nulls = null.directions
        nulls = stiffeners(nulls / roots, np.ones(1 + d)) if len(nulls) else nulls
        done, size, fall = _shrink(*operands, nulls, done, sweep.rows)
        if size <= _GONE:
            return Floor(scales[0] * (math.ceil(done / m) / sweep.floor), stiff, most)
        suspects = (squares := z[1:] ** 2).argsort()[-_SUSPECTS:]
        if not null.grow(
            suspects[squares[suspects] * d > fall]
        ):  # the others are still falling
            return None


def _quadratic(allowed: float) -> float:
    return min(_SHARE * allowed / _CURVED, _LARGEST)


@kernel
def _start(
    vectors: Array, stiff: Array, z: Array, scales: Array, curvature: Array, least: float
) -> None:
    for j in range(len(z)):
        vectors[0, j], vectors[1, j] = z[j], np.sqrt(scales[0, j])
    for i in range(stiff.shape[1]):
        stiff[0, i] = curvature[0, i] if curvature[0, i] >= f32(least) else 0


@kernel
def _shrink(
    vectors: Array,
    curvature: Array,
    ridge: Array,
    sizes: tuple[float, float],
    parts: tuple[Array, Array, Array, bool],
    per_row: Array,
    room: tuple[Array, ...],
    nulls: Array,
    done: int,
    expected: float,
) -> tuple[int, float, float]:
    """Until z is gone, or will not go. Gives the rows `done` by then, ‖z‖², and its last fall."""
    z, m, check, last, fall = vectors[0], len(curvature), 1.0 * done, math.inf, math.inf
    while True:
        if done >= check:
            for null in nulls:  # again and again, as the copy's rounding brings them back
                add_multiple(z, -dot(null, z), null)
            size = dot(z, z)
            # While the falls still shrink, what remains comes ever nearer to the flat directions.
            crawls = size > _CRAWLING * last and last - size > _STEADY * fall
            fall, last, check = last - size, size, done + expected / _CHECKS
            if crawls or not fall > _STALLED * size or done > _PATIENCE * expected:
                return done, size, fall
        if dot(z, z) <= _GONE:
            return done, 0.0, 0.0
        rows = slice(done % m, done % m + per_row.shape[1])
        block = parts[0][rows], parts[1][rows], parts[2], parts[3]
        _take_away(vectors, per_row, curvature[rows], ridge, sizes, m, block, room)
        done += len(block[1])


@step
def _take_away(
    vectors: Array,
    per_row: Array,
    curvature: Array,
    ridge: Array,
    sizes: tuple[float, float],
    m: int,
    block: tuple[Array, Array, Array, bool],
    room: tuple[Array, ...],
) -> None:
    """From z, its parts along a block of rows, and along their share of the penalty.

    sizes: q for each unit of curvature, and the usual ‖a‖².
    """
    z, roots, weights, parts = vectors[0], vectors[1], vectors[2], vectors[3]
    scores, shares, zeros = per_row[0, : len(curvature)], per_row[1], per_row[2]
    (_, units, offset, intercept), (forecast, pull) = block, room[:2]
    for i in range(len(curvature)):
        q = f32(sizes[0]) * curvature[i]
        shares[i] = f32(-2 / sizes[1]) * q / (f32(1) + q)
    for j in range(len(z)):
        weights[j] = z[j] * roots[j]
    foresee(scores, weights, zeros, shares, zeros, False, *block, *room)
    for i in range(len(scores)):
        scores[i] = forecast[i] / units[i]
    unfold_offset(parts, pull, scores, offset, intercept)
    penalty = sizes[0] / sizes[1] * len(scores) / m
    for j in range(len(z)):
        parts[j] = roots[j] * (parts[j] + penalty * ridge[j] * weights[j])
    length = min(1, _OVERSHOOT * dot(z, parts) / dot(parts, parts))  # rows may be alike, or long
    add_multiple(z, -length if length > 0 else 0, parts)
