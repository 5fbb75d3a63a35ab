"""A smaller basis for data with more features than rows.

The optimum lies in the span of the centred rows. With Q an orthonormal basis of that span,
X - centre = L·Qᵀ, and weights v on the m columns of L have the scores and the penalty of w = Q·v.
"""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fitbench import Array

from .._kernels.triangular import solve_upper
from ..row_basis import row_basis
from .design import Design

_BLOCK_ITEMS = 2**18
_JITTER = 1e-14  # centring makes the rows' Gram matrix singular
_RANK_TOLERANCE = 1e-13
_LARGEST_TERM = 1e11  # of a score
_LEAST_PENALTY = 1e-10  # beside the Gram matrix's trace: under it, the jitter would show


@dataclass(frozen=True)
class RowSpace:
    coordinates: Array  # L, (m, at most m)
    centre: Array
    to_features: Callable[[Array], Array]  # v ↦ v·Qᵀ
    has_noise: bool = True  # whether a coordinate may be no more than the largest one's error

    @staticmethod
    def cost(m: int, d: int) -> float:
        return m * m * (2 * d + 10 * m) + 1e8

    @classmethod
    def of(cls, design: Design, l2: float) -> Self:
        X, centre = design.matrix, design.columns.centre
        gram = _row_gram(X, centre)
        trace = gram.trace()
        if l2 > _LEAST_PENALTY * trace > 0:
            gram += _JITTER * trace * np.eye(len(X))
            with contextlib.suppress(np.linalg.LinAlgError):
                L = np.linalg.cholesky(gram)
                return cls(L, centre, lambda v: _combine(_times_inverse(v, L), X, centre))
        # Slower, but it does not square the condition number.
        if design.columns.intercept:
            centre = np.median(X, axis=0)  # an outlier in the mean would round the other rows
        if l2:
            L, Q = row_basis(X, centre, l2)
            return cls(L, centre, lambda v: v @ Q.T, has_noise=False)
        # Without a penalty the units are free, and equal ones keep small features from rounding.
        lengths = np.linalg.norm(centred := X - centre, axis=0)
        scale = np.where(lengths > 0, 1 / lengths, 1)
        _, singular, basis = np.linalg.svd(centred * scale, full_matrices=False)
        basis = basis[: max(1, np.sum(singular > _RANK_TOLERANCE * singular[0]))] * scale
        return cls(centred @ basis.T, centre, lambda v: v @ basis)

    def can_bear(self, coef: Array) -> bool:
        """False for weights so large that they fit the rounding of the coordinates."""
        return not self.has_noise or bool(np.abs(coef).max() * self._largest < _LARGEST_TERM)

    @cached_property
    def _largest(self) -> float:
        """In a usual row."""
        return float(np.median(np.abs(self.coordinates).max(axis=1)))

    def expand(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """A fit to the coordinates, as a fit to the features."""
        coef = self.to_features(coef)
        return coef, intercept - coef @ self.centre


def _times_inverse(vectors: Array, L: Array) -> Array:
    """vectors·L⁻¹."""
    out, U = np.empty(vectors.shape), L.T.copy()
    for x, vector in zip(out, vectors, strict=True):
        solve_upper(U, x, vector)
    return out


def _column_blocks(X: Array) -> list[slice]:
    width = max(256, _BLOCK_ITEMS // len(X))
    return [slice(start, start + width) for start in range(0, X.shape[1], width)]


def _row_gram(X: Array, centre: Array) -> Array:
    gram = np.zeros((len(X), len(X)))
    for columns in _column_blocks(X):
        block = X[:, columns] - centre[columns]
        gram += block @ block.T
    return gram


def _combine(per_row: Array, X: Array, centre: Array) -> Array:
    """per_row·(X - centre)."""
    return np.hstack([per_row @ (X[:, part] - centre[part]) for part in _column_blocks(X)])
