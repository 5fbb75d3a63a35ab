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

from .._kernels import kernel
from .._kernels.rounded_scores import foresee, room_to_foresee
from .design import Design, unfold_offset
from .loss import Point
from .rounded import RoundedDesign

f32 = np.float32
_NARROW = 80  # with fewer features, the sweeps over the rows cost what the second read would
_LEFT_OVER = 0.02  # of the squares owed; with more, a fit takes more steps
# Forecasts leave float32's errors in the ledger, which would show once the residuals have faded.
_LEAST_MASS = 1 / 30  # of the rows' curvature at the first


class Forecast:
    """Stands in for the design's two products in a step."""

    def __init__(self, design: RoundedDesign) -> None:
        self.design, self.room, self.first_mass = design, room_to_foresee(*design.shape), 0.0

    @classmethod
    def of(cls, design: Design) -> Self | None:
        """None unless it pays. More classes keep the processor busy, so reads matter less."""
        if not isinstance(design, RoundedDesign) or design.outputs > 1 or len(design.outliers):
            return None
        return cls(design) if _NARROW <= design.shape[1] <= design.shape[0] else None

    def scores(self, point: Point, steps: Array, change: Array) -> None:
        """Like the design's."""
        rows = point.residual[0], point.curvature[0], self.design.ledger.paid[0]
        foresee(change[0], steps[0], *rows, True, *self.design.parts, *self.room)

    def pull_back(self, point: Point, classes: Array) -> tuple[Array, float]:
        """Like the design's; and the most that what is left over adds to the gap's square root."""
        design = self.design
        if point.mass[0] < _LEAST_MASS * self.first_mass:
            self.first_mass = 0.0
            design.ledger.clear()
            design.pull_back(point.residual, classes)  # the second makes up for its rounding
            return design.pull_back(point.residual, classes), 0.0
        return self._redeemed(point) or self.pull_afresh(point, classes)

    def pull_afresh(self, point: Point, classes: Array) -> tuple[Array, float]:
        """The same, from a step of zero. That waits less for memory than the design's product."""
        self.scores(point, np.zeros(point.weights.shape), np.empty_like(point.scores))
        return self._redeemed(point) or (self.design.pull_back(point.residual, classes), 0.0)

    def _redeemed(self, point: Point) -> tuple[Array, float] | None:
        design, out = self.design, np.empty_like(point.weights)
        rows = point.residual, point.curvature
        unpaid = _redeem(out, *rows, *design.ledger, *design.parts[1:], *self.room[:2])
        if not unpaid >= 0:
            return None
        self.first_mass = self.first_mass or point.mass[0]
        return out, unpaid


@kernel
def _redeem(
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
