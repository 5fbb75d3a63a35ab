"""A step of one class with one read of the int16 copy, in place of two.

The read that gives a row's change of score also forecasts its residual, were the step's length 1,
and multiplies what the ledger would then owe. After the line search the ledger takes the multiple
of that which fits best. What is left over waits for the next step if it is small, so meanwhile
the gradient is that of slightly different residuals.
"""

import math
from typing import Self

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.casts import TOP
from .._kernels.logistic_loss import Point
from .._kernels.rounded_scores import foresee, room_to_foresee
from .design import Design, unfold_offset
from .rounded import RoundedDesign

f32 = np.float32
_NARROW = 80  # with fewer features, the sweeps over the rows cost what the second read would
_VERY_NARROW, _FEW_ROWS = 48, 4000  # the same with so few rows, where sprint.py saves more
_LEFT_OVER = 0.02  # of the squares owed; with more, a fit takes more steps
# Forecasts leave float32's errors in the ledger, which would show once the residuals have faded.
_LEAST_MASS = 1 / 30  # of the rows' curvature when the ledger was last clear
_OUTLYING = 300  # times the usual size; the errors of a larger value would show sooner


class Forecast:
    """The room for forecasts, and the gradient where there is none or it has failed."""

    def __init__(self, design: RoundedDesign) -> None:
        self.design, self.room, self.least_mass = design, room_to_foresee(*design.shape), 0.0

    @classmethod
    def of(cls, design: Design) -> Self | None:
        """None unless it pays. More classes keep the processor busy, so reads matter less."""
        if not isinstance(design, RoundedDesign) or design.outputs > 1:
            return None
        m, d = design.shape
        if not (_NARROW if m > _FEW_ROWS else _VERY_NARROW) <= d <= m:
            return None
        usual = TOP * sorted(design.units[:: m // 7].tolist())[3]  # a row's largest value
        return cls(design) if design.columns.peaks[1] < _OUTLYING * usual else None

    def start(self, point: Point, classes: Array) -> tuple[Array, float]:
        """The residuals' product, and the most that what is left over adds to the gap's root."""
        design, self.least_mass = self.design, _LEAST_MASS * point.mass[0]
        out, spare = np.empty_like(point.weights), np.empty_like(point.scores)
        rows = point.residual, point.curvature
        unpaid = pull_afresh(out, spare, *rows, tuple(design.ledger), design.parts, self.room)
        return (out, unpaid) if unpaid >= 0 else (self.pull_plainly(point, classes), 0.0)

    def pull_plainly(self, point: Point, classes: Array) -> Array:
        """The same with nothing left over."""
        if point.mass[0] < self.least_mass:
            self.least_mass = _LEAST_MASS * point.mass[0]
            self.design.ledger.clear()
            self.design.pull_back(point.residual, classes)  # the second makes up for its rounding
        return self.design.pull_back(point.residual, classes)


@kernel
def pull_afresh(
    out: Array,
    spare: Array,
    residual: Array,
    curvature: Array,
    ledger: tuple[Array, ...],
    parts: tuple[Array, ...],
    room: tuple[Array, ...],
) -> float:
    """`redeem` for a step of zero, which waits less for memory than the design's product."""
    out.fill(0)
    foresee(spare[0], out[0], residual[0], curvature[0], ledger[0][0], True, *parts, *room)
    return redeem(out, residual, curvature, *ledger, *parts[1:], *room[:2])


@step
def redeem(
    out: Array,
    residual: Array,
    curvature: Array,
    paid: Array,
    totals: Array,
    doubt: Array,
    units: Array,
    offset: Array,
    intercept: bool,
    forecast: Array,
    product: Array,
) -> float:
    """If too much would be left over, it changes nothing and returns -1."""
    owed_2 = both = forecast_2 = f32(0)
    for i in range(len(units)):
        inverse = f32(1) / units[i]
        owed, foreseen = residual[0, i] - paid[0, i] * inverse, forecast[i] * inverse
        owed_2, both = owed_2 + owed * owed, both + owed * foreseen
        forecast_2 += foreseen * foreseen
    length = both / forecast_2
    if not owed_2 - length * both < _LEFT_OVER * owed_2:
        return -1
    unpaid = f32(0)
    for i in range(len(units)):
        paid[0, i] += length * forecast[i]
        forecast[i] = paid[0, i] / units[i]  # the residuals that the gradient stands for
        unpaid += (residual[0, i] - forecast[i]) ** 2 / curvature[0, i]
    for j in range(len(product)):
        totals[0, j] += length * product[j]
    doubt[0] = 0
    unfold_offset(out[0], totals[0], forecast, offset, intercept)
    return math.sqrt(unpaid / 2)
