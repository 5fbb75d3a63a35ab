"""Approximations of each class's inverse Hessian, which precondition L-BFGS.

The Hessian is Aᵀ·diag(curvature)·A + diag(ridge). Nearly all of its curvature comes from the
rows near the class boundary, so a small sample describes it well. The first sample is drawn in
proportion to curvature. Later ones are drawn by leverage, which also finds the few rows that
alone hold a direction in place, such as those with a rare feature. Features whose curvature is
lost beside the penalty are left to a diagonal.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitbench import Array

from .design import Design, lottery
from .logistic_factor import Sample, invert_hessian, pseudo_inverse_root
from .logistic_loss import Point

_WEAK = 0.5  # a feature is weak if its curvature is under this many times the penalty
_ROWS_PER_FEATURE = 256  # with so many, one step takes the gap down a few hundred times
_ROW_SHARE = 1 / 7  # for the first Hessian
_GROWTH = 1.2  # of each next one
_PROBES = 4  # random directions in an estimate of leverage
_MINOR = 0.01  # a class with under this share of the largest gap keeps its Hessian


class PrecisionLimit(Exception):
    """Rounding in the design's precision stands between the solver and the optimum."""


@dataclass(frozen=True)
class Plan:
    """Which Hessians are built, and from how much of the data."""

    classes: Array
    rows: int
    features: Array

    @classmethod
    def at(cls, design: Design, point: Point, gap: Array, last: Self | None, built: int) -> Self:
        """Each Hessian gets more data than the last, so that a hard problem ends up with all."""
        m, d = design.matrix.shape
        least = _WEAK * point.ridge[-1] * len(gap) / (2**built * point.mass.sum())
        features = (design.variance >= least).nonzero()[0]
        if built >= 4 or len(features) > 0.9 * d:
            features = np.arange(d)
        plenty = min(_ROW_SHARE * m, _ROWS_PER_FEATURE * (1 + len(features)))
        rows = _GROWTH**built * max(plenty, (8 if built else 2) * len(features), 256)
        may_keep = last is not None and len(last.features) == len(features)
        kept = may_keep & (gap < _MINOR * gap.max())
        return cls((~kept).nonzero()[0], int(min(m, rows)), features)

    def cost(self, m: int) -> float:
        """The sampling, the Gram matrices and their inverses."""
        n = 1 + len(self.features)
        each = 3e6 + 100 * m + self.rows * n * (n / 2 + 60) + n**2 * (n / 2 + 200)
        return len(self.classes) * each


@dataclass(frozen=True)
class Preconditioner:
    """H⁻¹ ≈ rootᵀ·root on `columns`, and `diagonal` on the others."""

    diagonal: Array  # (k, 1 + d)
    columns: Array | None = None  # (n,)
    root: Array | None = None  # (k, n, n)
    sampled: Array | None = None  # (k, m): the curvature of the rows used; 0 for the others

    @classmethod
    def scaling(cls, design: Design, point: Point) -> Self:
        """A diagonal that costs nothing. It shrinks only the features that are clearly large.

        Inflating small ones, or following the survey's noise, is slower than no scaling at all.
        """
        typical = np.sort(design.variance)[3 * len(design.variance) // 4]
        variance = np.maximum(design.variance / 4, typical or design.variance.max() or 1.0)
        return cls(_inverse_diagonal(variance, point))

    def refreshed(self, design: Design, point: Point, plan: Plan) -> Self:
        """With new Hessians for the plan's classes. This may overwrite the old ones."""
        columns = np.concatenate([[0], 1 + plan.features])
        ridge = point.ridge[columns]
        chances = _chances(self._leverage(design, point), plan.rows)
        root, sampled = self.root, self.sampled
        if root is None or sampled is None or root.shape[1] != len(columns):
            root = np.empty((len(chances), len(columns), len(columns)), design.dtype)
            sampled = np.empty_like(chances)
        tickets = lottery(chances.shape[1])
        for k in plan.classes:
            curvature, drawn = point.curvature[k], tickets < chances[k]
            rows = np.flatnonzero(drawn)
            sample = Sample(design, rows, curvature[rows] / chances[k, rows], plan.features)
            if invert_hessian(sample, ridge, out=root[k]):
                sampled[k] = curvature * drawn
            elif design.dtype == np.float32:
                raise PrecisionLimit
            else:  # only all the rows can show that a direction has no curvature
                sample = Sample(design, np.arange(len(curvature)), curvature, plan.features)
                root[k], sampled[k] = pseudo_inverse_root(sample, ridge), curvature
        return type(self)(_inverse_diagonal(design.variance, point), columns, root, sampled)

    def _leverage(self, design: Design, point: Point) -> Array:
        """(k, m): curvature·aᵀH⁻¹a for each row a, from its scores along random directions."""
        if self.root is None:
            return point.curvature
        random, spread = np.random.default_rng(0), np.zeros_like(point.curvature)
        for _ in range(_PROBES):
            probe = random.standard_normal(self.diagonal.shape, np.float32)
            direction = probe * np.sqrt(self.diagonal)
            direction[:, self.columns] = (probe[:, None, : self.root.shape[1]] @ self.root)[:, 0]
            spread += design.scores(direction) ** 2
        return np.fmin(point.curvature * spread / _PROBES, 1)

    def __call__(self, vector: Array) -> Array:
        """H⁻¹·vector for each class, (k, 1 + d)."""
        result = vector * self.diagonal
        if self.root is not None and self.columns is not None:
            part = vector.take(self.columns, axis=1).astype(self.root.dtype)
            result[:, self.columns] = (part[:, None] @ self.root.mT @ self.root)[:, 0]
        return result

    def fitted(self, vector: Array, y: Array, sy: Array, mass: Array) -> Array:
        """H⁻¹·vector. A mere diagonal is scaled to the curvature sy = s·y of the last step."""
        result = self(vector)
        if self.root is None:
            scale = sy / np.vecdot(y, y * self.diagonal)
            result *= np.where(scale > 0, scale, 1)[:, None]
            result[:, 0] = vector[:, 0] / mass  # the intercept's own curvature is known exactly
        return result

    def reach(self, design: Design, point: Point, gradient: Array) -> Array:
        """(k,): the most that a Newton step would move the margin of a row in the Hessian."""
        if self.sampled is None:
            return np.full(len(gradient), np.inf)
        moves = design.scores(self(gradient))
        moves *= self.sampled / point.curvature  # curvature lost since would lengthen the step
        return np.abs(moves, out=moves).max(axis=1)

    def gap_bound(self, point: Point, gradient: Array, estimate: Array) -> Array:
        """(k,): 4·gᵀH⁻¹g / 2, times the most by which H may overstate the curvature now."""
        if self.sampled is None or self.columns is None:
            return np.full(len(self.diagonal), np.inf)
        faded = np.maximum((self.sampled / point.curvature).max(axis=1), 1).astype(np.float64)
        # Curvature that is fading fast, as an outlier's does, has further to fall.
        to_come = np.exp(faded - 1)
        left_out = 1 + _WEAK * (len(self.columns) < self.diagonal.shape[1])
        decrement = np.vecdot(gradient, self(gradient))
        return 2 * np.maximum(decrement, 2 * estimate) * faded * to_come * left_out


def _inverse_diagonal(variance: Array, point: Point) -> Array:
    return 1 / (point.mass[:, None] * np.concatenate([[1], variance]) + point.ridge)


def _chances(importance: Array, rows: int) -> Array:
    """Each row's chance to be drawn: in proportion to its importance, and about `rows` in all."""
    if rows >= importance.shape[1]:
        return np.ones_like(importance)
    chance = importance
    for _ in range(2):  # the second round hands out what the cap at 1 took away
        chance = chance * (rows / chance.sum(axis=1, keepdims=True))
        chance.clip(max=1, out=chance)
    return chance
