"""Passes over an int16 copy of X - shift, which cost a fraction of those over X.

Its columns are scaled to lengths of about 1 in the sample. Its errors E are independent, with a
variance of at most s = unit² / 4. So, as in _kernels/dithered_gram.py, they add on average at most

    s·‖r‖²·trace(G⁻¹)  +  s·n·‖w‖²  +  (s·m)²·‖w‖²·trace(G⁻¹)
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitbench import Array

from ._kernels.casts import TOP
from ._kernels.least_squares import pull_rounded_residuals
from ._kernels.rounded_copy import rounded_copy
from ._kernels.rounded_scores import room_to_foresee
from .linear_cholesky import Factor, meets_target, square
from .linear_passes import Shifted

_USUAL_PEAK = 5  # of a column, in standard deviations
_LOOSE = 30  # the limit on the excess is usually so many times too high
_RESIDUAL_ROUNDING = 3e-8  # of their squares, as they are multiplied in 12 bits


@dataclass(frozen=True)
class RoundedPasses:
    data: Shifted
    factor: Factor  # of the sample
    scales: Array  # (1 + n,): by which the copy's weights are multiplied to give v
    operands: tuple[object, ...]
    unit: float  # the largest

    @classmethod
    def of(cls, data: Shifted, factor: Factor, v: Array, objective: float) -> Self | None:
        """None if the copy would be too coarse, as it is for a nearly exact fit.

        objective: about that of `v`, on all rows.
        """
        (m, n), unit = data.problem.X.shape, _USUAL_PEAK / TOP / factor.lengths[0]
        if not meets_target(data.problem, _blur(factor, m, unit, v, objective) / _LOOSE, objective):
            return None
        scales = np.exp2(-np.rint(np.log2(factor.lengths[1:])))
        if not (copy := rounded_copy(data.problem.X, data.shift, [*np.empty((3, n))], 1, scales)):
            return None
        size = np.sqrt(objective / m)  # the residuals are scaled to about 1
        per_row = np.zeros((4, m), np.float32)
        per_row[0], per_row[1] = (data.problem.y - data.level) / size, 1
        operands = per_row, *copy, np.zeros(n), data.problem.intercept, room_to_foresee(m, n)
        return cls(data, factor, np.append(1, scales) * size, operands, float(copy[1].max()))

    def residual_equations(self, v: Array, *, fit_y: bool = True) -> tuple[Array, float]:
        """Like those of linear_passes.py. It first rounds `v` in place, to about three digits."""
        right = np.empty(len(v))
        facts = self.scales, self.data.problem.l2, fit_y
        return right, pull_rounded_residuals(right, v, *facts, *self.operands)

    def blur(self, v: Array, objective: float) -> float:
        """The excess that rounding may add, where no pass has had a larger `objective`."""
        return _blur(self.factor, len(self.data.problem.X), self.unit, v, objective)


def _blur(factor: Factor, m: int, unit: float, v: Array, objective: float) -> float:
    # Scaling by powers of two leaves each column's squares within a factor of 2 of 1.
    s, n, weights = unit**2 / 2, len(v), square((v * factor.lengths)[1:])
    trace = n * factor.inverse_norm
    return (s * trace + _RESIDUAL_ROUNDING) * objective + (s * n + (s * m) ** 2 * trace) * weights
