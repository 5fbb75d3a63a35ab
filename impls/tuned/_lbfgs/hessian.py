"""Approximations of each class's inverse Hessian, which precondition L-BFGS.

The Hessian is Aᵀ·diag(curvature)·A + diag(ridge). Nearly all of its curvature comes from the
rows near the class boundary, so a small sample describes it well. The first sample is drawn in
proportion to curvature. Later ones are drawn by leverage, which also finds the few rows that
alone hold a direction in place, such as those with a rare feature. Features whose curvature is
lost beside the penalty are left to a diagonal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.products import padded, whole_vectors
from .._kernels.triangular import solve_lower, solve_upper
from .design import Design
from .factor import Sample, factor_of_any_rank, factorise
from .loss import Point
from .sampling import draw, lottery

_WEAK = 0.5  # a feature is weak if its curvature is under this many times the penalty
_ROWS_PER_FEATURE = 256  # with so many, one step takes the gap down a few hundred times
_ROW_SHARE = 1 / 7  # for the first Hessian
_GROWTH = 1.2  # of each next one
_FADING, _LEAST_LASTING = 100, 0.35
_PROBES = 4  # random directions in an estimate of leverage
_MINOR = 0.01  # a class with under this share of the largest gap keeps its Hessian
# While an outlier's margin still grows, its curvature can make the gap look this much too small.
_HIDDEN = 1e4


class PrecisionLimit(Exception):
    """Rounding in the design's precision stands between the solver and the optimum."""


@dataclass(frozen=True)
class Plan:
    """Which Hessians are built, and from how much of the data."""

    classes: Array
    rows: int
    features: Array
    lasting: float  # the share of the curvature that should be left at the optimum

    @classmethod
    def at(cls, design: Design, point: Point, gap: Array, way: float, last: Self | None, built: int) -> Self:
        """Each Hessian gets more data than the last, so that a hard problem ends up with all.

        `way` is the estimated gap as a share of the objective.
        """
        lasting = max(_LEAST_LASTING, 1 / (1 + _FADING * way))
        m, d = design.shape
        least = _WEAK * point.ridge[-1] * len(gap) / (2**built * lasting * point.mass.sum())
        features = (design.columns.variance >= least).nonzero()[0]
        if built >= 4 or len(features) > 0.9 * d:
            features = np.arange(d)
        plenty = min(_ROW_SHARE * m, _ROWS_PER_FEATURE * (1 + len(features)))
        rows = _GROWTH**built * max(plenty, (8 if built else 2) * len(features), 256)
        may_keep = last is not None and len(last.features) == len(features)
        kept = may_keep & (gap < _MINOR * gap.max())
        return cls((~kept).nonzero()[0], int(min(m, rows)), features, lasting)

    def cost(self, m: int) -> float:
        """The sampling, the Gram matrices and their inverses."""
        n = 1 + len(self.features)
        each = 3e6 + 100 * m + self.rows * n * (n / 2 + 40) + n**2 * (n / 5 + 60)
        return len(self.classes) * each


@dataclass(frozen=True)
class Preconditioner:
    """H ≈ factorᵀ·factor on `columns`, and 1 / `diagonal` on the others."""

    diagonal: Array  # (k, 1 + d)
    columns: Array | None = None  # (n,)
    factor: Array | None = None  # (k, n, n in whole vectors)
    sampled: Array | None = None  # (k, m): the curvature of the rows used; 0 for the others

    @classmethod
    def scaling(cls, design: Design, point: Point) -> Self:
        """A diagonal that costs nothing. It shrinks only the features that are clearly large.

        Inflating small ones, or following the survey's noise, is slower than no scaling at all.
        """
        typical = np.sort(design.columns.variance)[3 * len(design.columns.variance) // 4]
        variance = np.maximum(design.columns.variance / 4, typical or design.columns.variance.max() or 1.0)
        return cls(_inverse_diagonal(variance, point))

    def refreshed(self, design: Design, point: Point, plan: Plan) -> Self:
        """With new Hessians for the plan's classes. This may overwrite the old ones."""
        columns = np.append(1 + plan.features, 0)
        n, ridge, importance = len(columns), point.ridge[columns], self._leverage(design, point)
        factor, sampled = self.factor, self.sampled
        if factor is None or sampled is None or factor.shape[1] != n:
            shape = len(importance), n, whole_vectors(n)
            factor = padded(*shape, zeroed=False) if design.dtype == np.float32 else np.zeros(shape)
            sampled = np.empty_like(importance)
        tickets = lottery(design.shape[0])
        if len(design.outliers):  # one that stood for many rows would hide the gap
            importance = importance.copy()
            importance[:, design.outliers] = np.inf
        for k in plan.classes:
            rows, chances = draw(importance[k], plan.rows + len(design.outliers), tickets)
            curvature = point.curvature[k].take(rows) * plan.lasting
            if factorise(Sample(design, rows, curvature / chances, plan.features), ridge, factor[k]):
                sampled[k] = 0
                sampled[k].put(rows, curvature)
            elif design.dtype == np.float32:
                raise PrecisionLimit
            else:  # only all the rows can show that a direction has no curvature
                sampled[k] = point.curvature[k]
                sample = Sample(design, np.arange(len(tickets)), sampled[k], plan.features)
                factor[k, :, :n] = factor_of_any_rank(sample, ridge)
        return type(self)(_inverse_diagonal(design.columns.variance * plan.lasting, point), columns, factor, sampled)

    def _leverage(self, design: Design, point: Point) -> Array:
        """(k, m): curvature·aᵀH⁻¹a for each row a, from its scores along random directions."""
        if self.factor is None or self.columns is None:
            return point.curvature
        random, spread = np.random.default_rng(0), np.zeros_like(point.curvature)
        for _ in range(_PROBES):
            direction = random.standard_normal(self.diagonal.shape) * np.sqrt(self.diagonal)
            for k, U in enumerate(self.factor):
                x, z = random.standard_normal((2, U.shape[1]), U.dtype)
                solve_upper(U, x, z)
                direction[k, self.columns] = x[: len(U)]
            spread += design.scores(direction) ** 2
        return np.fmin(point.curvature * spread / _PROBES, 1)

    def apply(self, vectors: Array, classes: Array) -> None:
        """Multiply the rows `classes` of `vectors` by their H⁻¹."""
        _solve(vectors, classes, self.diagonal, self.columns, self.factor, *self._spare)

    @cached_property
    def _spare(self) -> tuple[Array, Array]:
        assert self.factor is not None
        return tuple(np.zeros((2, self.factor.shape[2]), self.factor.dtype))

    def gap_bound(
        self, design: Design, point: Point, gradient: Array, estimate: Array, allowed: float
    ) -> Array:
        """(k,): 4·gᵀH⁻¹g / 2, times the most by which H may overstate the curvature now."""
        if self.sampled is None or self.columns is None:
            return np.full(len(self.diagonal), np.inf)
        fading = self.sampled / point.curvature
        faded = np.maximum(fading.max(axis=1), 1).astype(np.float64)
        # Curvature that is fading fast, as an outlier's does, has further to fall.
        to_come = np.exp(faded - 1)
        left_out = 1 + _WEAK * (len(self.columns) < self.diagonal.shape[1])
        newton = gradient.copy()
        self.apply(newton, np.arange(len(newton)))
        bound = 2 * np.maximum(np.vecdot(gradient, newton), 2 * estimate) * faded * to_come * left_out
        # It is trusted only if a Newton step would move no margin in the Hessian by much.
        for_trust = np.flatnonzero(bound <= allowed)
        if len(for_trust):
            moves = design.scores(newton[for_trust])
            moves *= fading[for_trust]  # curvature lost since would lengthen the step
            bound[for_trust] *= np.where(np.abs(moves, out=moves).max(axis=1) < 0.5, 1, _HIDDEN)
        return bound


def _inverse_diagonal(variance: Array, point: Point) -> Array:
    return 1 / (point.mass[:, None] * np.concatenate([[1], variance]) + point.ridge)


@kernel
def _solve(
    vectors: Array, classes: Array, diagonal: Array, columns: Array, U: Array, a: Array, b: Array
) -> None:
    for k in classes:
        for j, column in enumerate(columns):
            a[j] = vectors[k, column]
        solve_lower(U[k], b, a)
        solve_upper(U[k], a, b)
        for j in range(vectors.shape[1]):
            vectors[k, j] *= diagonal[k, j]
        for j, column in enumerate(columns):
            vectors[k, column] = a[j]
