"""Approximations of each class's inverse Hessian, which precondition L-BFGS.

The Hessian is Aᵀ·diag(curvature)·A + diag(ridge). Nearly all of its curvature comes from the
rows near the class boundary, so a small sample drawn in proportion to curvature describes it
well. Features whose curvature is lost beside the penalty are left to a diagonal.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack

from fitbench import Array

from .design import Design, lottery
from .logistic_loss import Point

_WEAK = 0.5  # a feature is weak if its curvature is under this many times the penalty
_ROWS_PER_FEATURE = 256  # with so many, one step takes the gap down a few hundred times
_ROW_SHARE = 1 / 7  # for the first Hessian
_GROWTH = 1.5  # of each next one
_BLOCK_ITEMS = 2**20
_LAPACK_SIZE = 64
# The worst variance inflation, max(diag(H) ∘ diag(H⁻¹)), that each kind of arithmetic can bear.
_FLOAT32_GRAM, _FLOAT32_DATA, _FLOAT64_GRAM = 1e5, 1e7, 1e11
_RANK_TOLERANCE = 1e-12


class PrecisionLimit(Exception):
    """Rounding in the design's precision stands between the solver and the optimum."""


@dataclass(frozen=True)
class Plan:
    """How much of the data the Hessians are built from."""

    rows: int
    features: Array

    @classmethod
    def at(cls, design: Design, point: Point, built: int) -> Self:
        """Each Hessian gets more data than the last, so that a hard problem ends up with all."""
        m, d = design.matrix.shape
        effort = _GROWTH**built
        least = _WEAK * point.ridge[-1] * len(point.mass) / (effort * point.mass.sum())
        features = (design.variance >= least).nonzero()[0]
        if built >= 4 or len(features) > 0.9 * d:
            features = np.arange(d)
        plenty = min(_ROW_SHARE * m, _ROWS_PER_FEATURE * (1 + len(features)))
        rows = effort * max(plenty, 2 * len(features), 256)
        return cls(int(min(m, rows)), features)

    def cost(self, m: int) -> float:
        """For one class: the sampling, the Gram matrix and its inverse."""
        n = 1 + len(self.features)
        return 3e6 + 100 * m + self.rows * n * (n / 2 + 60) + n**2 * (n / 2 + 200)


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

    @classmethod
    def hessians(cls, design: Design, point: Point, plan: Plan) -> Self:
        columns = np.concatenate([[0], 1 + plan.features])
        ridge = point.ridge[columns]
        chance = _chances(point.curvature, plan.rows)
        drawn = lottery(chance.shape[1]) < chance
        root = np.empty((len(drawn), len(columns), len(columns)), design.dtype)
        for k, curvature in enumerate(point.curvature):
            rows = np.flatnonzero(drawn[k])
            sample = _Sample(design, rows, curvature[rows] / chance[k, rows], plan.features)
            if _invert_hessian(sample, ridge, out=root[k]):
                continue
            if design.dtype == np.float32:
                raise PrecisionLimit
            # Only all the rows can show that a direction has no curvature, and may be left out.
            drawn[k] = True
            sample = _Sample(design, np.arange(len(curvature)), curvature, plan.features)
            root[k] = _pseudo_inverse_root(sample, ridge)
        diagonal = _inverse_diagonal(design.variance, point)
        return cls(diagonal, columns, root, point.curvature * drawn)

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

    def gap_bound(self, point: Point, gradient: Array, estimate: Array) -> Array:
        """(k,): twice gᵀH⁻¹g / 2, times the most by which H may overstate the curvature now."""
        if self.sampled is None or self.columns is None:
            return np.full(len(self.diagonal), np.inf)
        faded = np.maximum((self.sampled / point.curvature).max(axis=1), 1).astype(np.float64)
        # Curvature that is fading fast, as an outlier's does, has further to fall.
        to_come = np.exp(faded - 1)
        left_out = 1 + _WEAK * (len(self.columns) < self.diagonal.shape[1])
        decrement = np.vecdot(gradient, self(gradient))
        return np.maximum(decrement, 2 * estimate) * faded * to_come * left_out


def _inverse_diagonal(variance: Array, point: Point) -> Array:
    return 1 / (point.mass[:, None] * np.concatenate([[1], variance]) + point.ridge)


def _chances(curvature: Array, rows: int) -> Array:
    """Each row's chance to be drawn: in proportion to its curvature, and about `rows` in all."""
    if rows >= curvature.shape[1]:
        return np.ones_like(curvature)
    chance = curvature
    for _ in range(2):  # the second round hands out what the cap at 1 took away
        chance = chance * (rows / chance.sum(axis=1, keepdims=True))
        chance.clip(max=1, out=chance)
    return chance


@dataclass(frozen=True)
class _Sample:
    """Weighted rows B of the design, such that BᵀB stands for the loss's Hessian."""

    design: Design
    rows: Array
    weights: Array
    features: Array

    def blocks(self, dtype: type) -> Iterator[Array]:
        height = max(_BLOCK_ITEMS // (1 + len(self.features)), 2 * len(self.features))
        for start in range(0, len(self.rows), height):
            block = self.design.block(self.rows[start : start + height], self.features, dtype)
            block *= np.sqrt(self.weights[start : start + height, None])
            yield block

    def hessian(self, ridge: Array, dtype: type) -> Array:
        hessian: Array = np.diag(ridge.astype(dtype))
        for block in self.blocks(dtype):
            hessian += block.T @ block
        return hessian


def _invert_hessian(sample: _Sample, ridge: Array, out: Array) -> bool:
    """Write T with TᵀT = H⁻¹, by the cheapest arithmetic that is accurate enough, if any is."""
    single = sample.design.dtype == np.float32
    attempts: list[tuple[type, float]] = [(np.float32, _FLOAT32_GRAM), (np.float64, _FLOAT32_DATA)]
    for dtype, limit in attempts if single else [(np.float64, _FLOAT64_GRAM)]:
        hessian = sample.hessian(ridge, dtype)
        root = np.zeros_like(hessian)
        if invert_cholesky(hessian, root):
            inflation = np.einsum("ij,ij->j", root, root) * hessian.diagonal()
            if inflation.max() < limit:
                out[:] = root
                return True
    return False


def invert_cholesky(matrix: Array, out: Array) -> bool:
    """Write L⁻¹ to the lower triangle of `out`, where L·Lᵀ = matrix. False if there is no L.

    Halving leaves the work to NumPy's products. SciPy's LAPACK has a thread pool of its own,
    which would fight NumPy's for the cores, so it only gets blocks too small to wake it.
    """
    if len(matrix) <= _LAPACK_SIZE:
        potrf, trtri = lapack.get_lapack_funcs(("potrf", "trtri"), (matrix,))
        factor, failed = potrf(matrix, lower=True)
        out[:] = trtri(factor, lower=True, overwrite_c=True)[0]
        return not failed
    half = len(matrix) // 2
    first, second = out[:half, :half], out[half:, half:]
    if not invert_cholesky(matrix[:half, :half], first):
        return False
    below = matrix[half:, :half] @ first.T
    if not invert_cholesky(matrix[half:, half:] - below @ below.T, second):
        return False
    out[half:, :half] = second @ (-below @ first)
    return True


def _pseudo_inverse_root(sample: _Sample, ridge: Array) -> Array:
    """By QR, which does not square the condition number. Dependent directions get no step."""
    triangle = np.diag(np.sqrt(ridge))
    for block in sample.blocks(np.float64):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    lengths = np.linalg.norm(triangle, axis=0)
    scale = np.where(lengths > 0, 1 / lengths, 0)
    _, singular, directions = np.linalg.svd(triangle * scale)
    return np.where(singular > _RANK_TOLERANCE, 1 / singular, 0)[:, None] * directions * scale
