"""Approximations of each class's Hessian, which precondition L-BFGS.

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
from .._kernels.logistic_loss import Point
from .._kernels.loops import of_rank, rank
from .._kernels.products import padded, whole_vectors
from .._kernels.triangular import solve_lower, solve_upper
from ..logistic_null import NullSpace
from .design import PROBES, Design
from .diagonal import inverse_diagonal
from .factor import Factoriser, factor_of_any_rank
from .outlying import FEEBLE
from .sampling import Sample, draw, normals

SAMPLING = 4  # by so much a sample may overstate the Hessian
_FADING = 0.03  # a row's curvature


class HandOver(Exception):
    """Another method, or another precision, has to take over."""


@dataclass(frozen=True)
class Plan:
    """Which Hessians are built, and from how much of the data."""

    classes: Array
    rows: int
    features: Array
    lasting: float  # the share of the curvature that should be left at the optimum


@dataclass(frozen=True)
class Hessians:
    """H ≈ UᵀU on `columns`, and H⁻¹ ≈ `diagonal` on the others."""

    diagonal: Array  # (k, 1 + d)
    columns: Array  # (n,)
    U: Array  # (k, n, n in whole vectors)
    sampled: Array  # (k, m): the curvature of the rows used; 0 for the others

    @classmethod
    def of(
        cls, design: Design, point: Point, plan: Plan, old: Self | None, null: NullSpace
    ) -> Self:
        """Classes outside the plan keep their `old` Hessians, which are used up."""
        columns = np.zeros(1 + len(plan.features), np.intp)
        np.add(plan.features, 1, out=columns[:-1])
        importance = old.leverage(design, point, plan) if old else point.curvature
        if len(design.outliers):  # one that stood for many rows would hide the gap
            importance = importance.copy()
            importance[:, design.outliers] = np.inf
        if old and len(old.columns) == len(columns):
            U, sampled = old.U, old.sampled
        else:
            shape = len(importance), len(columns), whole_vectors(len(columns))
            U = padded(*shape, zeroed=False) if design.dtype == np.float32 else np.zeros(shape)
            sampled = np.empty_like(importance)
        ridge, wanted = point.ridge.take(columns), plan.rows + len(design.outliers)
        factoriser = Factoriser(design, plan.features, ridge, null)
        for k in plan.classes.tolist():
            curvature = point.curvature[k]
            rows, weights = draw(importance[k], wanted, curvature, plan.lasting, sampled[k])
            if point.l2 < FEEBLE:
                _humble(weights, rows, curvature)
            if factoriser.write(Sample(design, rows, weights, plan.features), U[k]):
                continue
            if design.dtype == np.float32:
                raise HandOver
            sampled[k] = curvature  # only all rows can show that a direction is flat
            rows = point.signs[k].nonzero()[0]  # an absent row's trace of curvature would hide one
            sample = Sample(design, rows, curvature[rows], plan.features)
            U[k, :, : len(columns)] = factor_of_any_rank(sample, ridge)
        diagonal = inverse_diagonal(design.columns.variance * plan.lasting, point)
        return cls(diagonal, columns, U, sampled)

    def apply(self, vectors: Array, classes: Array) -> None:
        """Multiply the rows `classes` of `vectors` by their H⁻¹."""
        _solve(vectors, classes, self.diagonal, self.columns, self.U, *self._spare)

    def leverage(self, design: Design, point: Point, plan: Plan) -> Array:
        """(k, m): curvature·aᵀH⁻¹a for each row a, from its scores along random directions."""
        out = point.curvature.copy()
        if plan.rows >= design.shape[0]:  # all are drawn anyway
            return out
        for k, directions in zip(plan.classes, self.probes(plan.classes), strict=True):
            scores = design.scores(directions)
            out[k] *= np.einsum("pi,pi->i", scores, scores) / PROBES
        return np.fmin(out, 1, out=out)

    def probes(self, classes: Array) -> Array:
        """(classes, PROBES, 1 + d): random directions whose covariance is H⁻¹."""
        size = self.diagonal.shape[1]
        out, noise = np.empty((len(classes), PROBES, size)), normals(PROBES, size)
        _probe(out, noise, classes, self.diagonal, self.columns, self.U, *self._spare)
        return out

    @cached_property
    def _spare(self) -> tuple[Array, ...]:
        return tuple(np.zeros((2, self.U.shape[2]), self.U.dtype))


def faded(curvature: Array, point: Point) -> Array:
    """(k,): the largest factor by which a row has since lost this curvature; at least 1."""
    _largest_ratios(out := np.empty(len(curvature)), curvature, point.curvature)
    return out


@kernel
def _humble(weights: Array, rows: Array, curvature: Array) -> None:
    """A row that is fading may be one of a few in its direction, so it stands for two at most."""
    for at, i in enumerate(rows):
        if curvature[i] < _FADING:
            weights[at] = min(weights[at], 2 * curvature[i])


@kernel
def _largest_ratios(out: Array, above: Array, below: Array) -> None:
    for k in range(len(out)):
        most = rank(1.0)
        for i in range(above.shape[1]):
            most = max(most, rank(above[k, i] / below[k, i]))
        out[k] = of_rank(most)


@kernel
def _probe(
    out: Array,
    noise: Array,
    classes: Array,
    diagonal: Array,
    columns: Array,
    U: Array,
    a: Array,
    b: Array,
) -> None:
    for at, k in enumerate(classes):
        for probe in range(len(noise)):
            for j in range(noise.shape[1]):
                out[at, probe, j] = noise[probe, j] * np.sqrt(diagonal[k, j])
            for j, column in enumerate(columns):
                b[j] = noise[probe, column]
            solve_upper(U[k], a, b)
            for j, column in enumerate(columns):
                out[at, probe, column] = a[j]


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
