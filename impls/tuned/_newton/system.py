"""Newton's equations for each class, from the centred design A, which is kept by column.

The Hessian only steers, so float32 will do for it until its pivots say otherwise.
"""

import math

import numpy as np
from scipy.linalg.lapack import dpotrf

from fitbench import Array

from .._kernels import kernel
from .._kernels.logistic_loss import Point
from .._kernels.loops import add_multiple, dot, of_rank, rank, take_column
from .._kernels.products import address, padded, staggered
from .._kernels.substitution import solve_backward, solve_forward
from .._kernels.tiles import DOT_HEIGHT, dot_tiles
from ..logistic_null import stiffeners

_ROUGH_PIVOT, _FINE_PIVOT = 1e-3, 1e-10  # the least, as a share of the Hessian's diagonal
_UNDERFLOW = 1e-25  # a smaller pivot may hold terms that float32 has lost
_COPIED_ROWS = 128  # at a time


class System:
    """After `solve`, it holds each class's gradient, its step, and that step's change of scores."""

    def __init__(self, X: Array, intercept: bool, point: Point) -> None:
        (classes, n), m = point.weights.shape, len(X)
        self.point, self.columns, self.centre = point, np.empty((n, m)), np.zeros(n - 1)
        self.gradient, self.step = np.empty((classes, n)), np.empty((classes, n))
        self.change, self._hessians = np.empty((classes, m)), np.empty((classes, n, n))
        self._penalty, self.is_rough = np.diag(point.ridge), True
        self._rough = padded(DOT_HEIGHT + max(n, 4), staggered(m))  # scratch, then the columns
        self._strip = np.zeros((1 + DOT_HEIGHT, 4 + n), np.float32)
        _transpose(self.columns, self._rough[DOT_HEIGHT:], self.centre, X, bool(intercept))

    def stiffen(self, directions: Array) -> None:
        """Every Hessian from now on."""
        squares = np.vecdot(self.columns, self.columns)
        stiff = stiffeners(directions, 8 / np.where(squares > 0, squares, 8))
        self._penalty += stiff.T @ stiff

    def solve(self) -> tuple[float, float] | None:
        """Σ gᵀH⁻¹g, and the largest move of a margin. None if H is too flat for the precision."""
        curvature = self.point.curvature
        if self.is_rough:
            _rough_hessians(self._hessians, self._strip, self._rough, curvature, self._penalty)
            return self._solve(_ROUGH_PIVOT, _UNDERFLOW)
        for hessian, bends in zip(self._hessians, curvature.astype(float), strict=True):
            np.add(self.columns * bends @ self.columns.T, self._penalty, out=hessian)
        return self._solve(_FINE_PIVOT, 0.0)

    def _solve(self, *least: float) -> tuple[float, float] | None:
        for hessian in self._hessians:
            if dpotrf(hessian.T, 0, 0, 1)[1]:  # in place, and in Fortran's upper triangle
                return None
        there = self.point.weights, self.point.ridge, self.point.residual
        results = self.gradient, self.step, self.change
        decrement, reach = _solve_all(*results, self._hessians, self.columns, *there, *least)
        return (decrement, reach) if decrement >= 0 else None


@kernel
def _transpose(columns: Array, rough: Array, centre: Array, X: Array, intercept: bool) -> None:
    """A constant column becomes exactly zero, as it is first measured from one of its values."""
    m, d = X.shape
    columns[0].fill(intercept)
    rough[0, :m].fill(intercept)
    for start in range(0, m, _COPIED_ROWS):
        for j in range(d):
            part = columns[1 + j, start : start + _COPIED_ROWS]
            centre[j] += take_column(part, X, start, j, X[0, j] * intercept)
    for j in range(d):
        mean = centre[j] / m * intercept
        for i in range(m):
            rough[1 + j, i] = columns[1 + j, i] = columns[1 + j, i] - mean
        centre[j] = X[0, j] * intercept + mean


@kernel
def _rough_hessians(
    out: Array, strip: Array, rough: Array, curvature: Array, penalty: Array
) -> None:
    """Their lower triangles, a few rows at a time. The last row of `strip` stays zero."""
    scaled, columns, n = rough[:DOT_HEIGHT], rough[DOT_HEIGHT:], out.shape[1]
    for k in range(len(out)):
        for stop in range(n, 0, -DOT_HEIGHT):
            first = max(stop - DOT_HEIGHT, 0)
            for j in range(stop - first):
                for i in range(curvature.shape[1]):
                    scaled[j, i] = columns[first + j, i] * curvature[k, i]
            left, right = scaled[: stop - first], columns[: max(stop, 4)]
            dot_tiles(strip, left, strip[-1], right, (address(rough), 0))
            for j in range(stop - first):
                for i in range(stop):
                    out[k, first + j, i] = strip[j, i] + penalty[first + j, i]


@kernel
def _solve_all(
    gradient: Array,
    steps: Array,
    change: Array,
    factors: Array,
    columns: Array,
    weights: Array,
    ridge: Array,
    residual: Array,
    least_share: float,
    least_pivot: float,
) -> tuple[float, float]:
    decrement, reach = 0.0, rank(0.0)
    for k, L in enumerate(factors):
        for j in range(len(ridge)):
            if not L[j, j] ** 2 > least_share * dot(L[j, : j + 1], L[j]) + least_pivot:
                return math.nan, math.nan
            gradient[k, j] = ridge[j] * weights[k, j] - dot(columns[j], residual[k])
            steps[k, j] = -gradient[k, j]
        solve_forward(steps[k], L)
        decrement += dot(steps[k], steps[k])
        solve_backward(steps[k], L)
        change[k].fill(0)
        for j in range(len(ridge)):
            add_multiple(change[k], steps[k, j], columns[j])
        for i in range(change.shape[1]):
            reach = max(reach, rank(change[k, i]))
    return decrement, float(of_rank(reach))
