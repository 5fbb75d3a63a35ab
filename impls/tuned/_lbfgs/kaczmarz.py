"""Kaczmarz's method, which writes a vector z as a combination of the rows, plus a remainder.

Scale one class's H to a diagonal of about 1. For each row a in turn, z loses its part along a,
times 2q / (1 + q), with q in proportion to the row's curvature. In the directions that the rows can
see, every d rows or so shrink ‖z‖² by a factor of e. floor.py and dual.py bound the gap with this.
"""

import math
from typing import NamedTuple

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.logistic_loss import Point
from .._kernels.loops import add_multiple, dot
from .._kernels.round_trip import TRIP_ROWS
from .._kernels.rounded_scores import foresee, room_to_foresee
from .design import Design, unfold_offset
from .rounded import RoundedDesign

f32 = np.float32
_BLOCK = 7  # times √d rows, which weighs a block's overhead against its rows' overlap
_FASTEST = 2.0  # pace
_OVERSHOOT = 1.5  # of the step that would leave the least of z
_PATIENCE, _CHECKS = 3, 10  # times the rows expected; and in those rows
_STALLED, _CRAWLING = 1e-3, 0.85  # shares of ‖z‖², that fall and that remain between two checks
_STEADY = 0.7  # of a fall, that the next one has


class Sweep(NamedTuple):
    """How the rows are gone through, from the first and round again."""

    height: int  # rows that are taken at once. They overlap as if each had so many more features.
    pace: float  # q for a row of average curvature. Less takes longer, and lowers the weight.
    rows: float  # that it should take
    weight: float  # Σ q·aaᵀ / ‖a‖² over one round is so many times H


def can_sweep(design: Design) -> bool:
    m, d = design.shape
    return isinstance(design, RoundedDesign) and design.outputs == 1 and m > 2 * d


def plan_sweep(
    design: Design, shrinkage: float, heaviest: float, slow: float, spare_rows: float
) -> Sweep | None:
    """One that divides ‖z‖² by `shrinkage`, and whose rounds weigh no more than `heaviest`.

    slow: by how much the flattest directions lag behind those of independent features.
    spare_rows: that it may take beyond those of the quickest sweep.
    """
    (m, d), pace, most = design.shape, min(2 * slow - 1, _FASTEST), math.inf
    height = math.ceil(_BLOCK * math.sqrt(d) / TRIP_ROWS) * TRIP_ROWS
    while True:
        lag = max((1 + pace) / 2, slow) * (1 + pace) / (2 * pace)
        rows, weight = math.log(shrinkage) * (d + height) * lag, m * pace / (d + height)
        if not rows <= (most := min(most, rows + spare_rows)):
            return None
        if (total := weight * math.ceil(rows / m)) <= heaviest:
            return Sweep(height, pace, rows, weight)
        pace *= 0.8 * heaviest / total


class Kaczmarz:
    """Holds z, which the caller first fills. It is a gradient times `roots`."""

    def __init__(
        self,
        design: Design,
        point: Point,
        inverse: Array,
        sweep: Sweep,
        curvature: Array,
        ridge: Array,
    ) -> None:
        """H is made of this `curvature` and `ridge`, which may be less than the point's.

        inverse: about that of its diagonal.
        """
        assert isinstance(design, RoundedDesign)
        (m, d), mass = design.shape, point.mass[0]
        vectors, self.taken = np.empty((4, 1 + d)), np.zeros(m, f32)  # the multiple of each row
        self.z, self.roots, self.done = vectors[0], vectors[1], 0
        np.sqrt(inverse, out=self.roots)
        sizes = sweep.pace * m / mass, (d + sweep.height) / mass
        room = np.zeros((3, sweep.height), f32), room_to_foresee(sweep.height, d)
        self._rows, self._expected = (self.taken, curvature, *design.parts), sweep.rows
        self._operands = vectors, ridge, sizes, *room

    def shrink(self, least: float, nulls: Array) -> tuple[bool, float]:
        """Whether ‖z‖² gets down to `least`, across `nulls`; and if not, its last fall."""
        limits = least, self.done, self._expected
        self.done, fall = _shrink(self._rows, self._operands, nulls, *limits)
        return fall == math.inf, fall


@kernel
def _shrink(
    rows: tuple[Array, ...],
    operands: tuple[Array, ...],
    nulls: Array,
    least: float,
    done: int,
    expected: float,
) -> tuple[int, float]:
    """Gives the rows `done` by the end, and a fall that is infinite if z is gone."""
    taken, curvature, X, units, offset, intercept = rows
    z, height, check, last, fall = operands[0][0], operands[3].shape[1], 0.0, math.inf, math.inf
    while not dot(z, z) <= least:
        if done >= check:
            for null in nulls:  # again and again, as the copy's rounding brings them back
                add_multiple(z, -dot(null, z), null)
            size = dot(z, z)
            # While the falls still shrink, what remains comes ever nearer to the flat directions.
            crawls = size > _CRAWLING * last and last - size > _STEADY * fall
            fall, last, check = last - size, size, done + expected / _CHECKS
            if crawls or not fall > _STALLED * size or done > _PATIENCE * expected:
                return done, fall if fall < math.inf else 0.0
        part = slice(done % len(X), done % len(X) + height)
        block = X[part], units[part], offset, intercept
        _take_away(taken[part], curvature[part], block, len(X), *operands)
        done += len(block[0])
    return done, math.inf


@step
def _take_away(
    taken: Array,
    curvature: Array,
    block: tuple[Array, Array, Array, bool],
    m: int,
    vectors: Array,
    ridge: Array,
    sizes: tuple[float, float],
    per_row: Array,
    room: tuple[Array, ...],
) -> None:
    """From z, its parts along a block of rows, and along their share of the penalty.

    sizes: q for each unit of curvature, and the usual ‖a‖².
    """
    z, roots, weights, parts = vectors[0], vectors[1], vectors[2], vectors[3]
    multiples, shares, zeros = per_row[0, : len(taken)], per_row[1], per_row[2]
    (_, units, offset, intercept), (forecast, pull) = block, room[:2]
    for i in range(len(taken)):
        q = f32(sizes[0]) * curvature[i]
        shares[i] = f32(-2 / sizes[1]) * q / (f32(1) + q)
    for j in range(len(z)):
        weights[j] = z[j] * roots[j]
    foresee(multiples, weights, zeros, shares, zeros, False, *block, *room)
    for i in range(len(taken)):
        multiples[i] = forecast[i] / units[i]
    unfold_offset(parts, pull, multiples, offset, intercept)
    penalty = sizes[0] / sizes[1] * len(taken) / m
    for j in range(len(z)):
        parts[j] = roots[j] * (parts[j] + penalty * ridge[j] * weights[j])
    length = _OVERSHOOT * dot(z, parts) / dot(parts, parts)  # under 1 if rows are alike, or long
    if length > 0:
        add_multiple(z, -min(length, 1), parts)
        add_multiple(taken, f32(min(length, 1)), multiples)
