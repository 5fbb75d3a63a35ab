"""Coordinates in which a linear or logistic problem is perfectly conditioned."""

import math
from typing import NamedTuple

import numpy as np

from .base import Array, Objective

_RANK_TOLERANCE, _GIANT = 1e-13, 1e6
_SUMMED_ROWS = 256


class Basis(NamedTuple):
    """The scores are B·u, and λ‖w‖² is ‖P·u‖²."""

    B: Array
    P: Array
    room: float  # the factor by which curvature can fade before a direction is lost in rounding


class Bases:
    """Offsets, scales, and constant or repeated columns all drop out of these."""

    def __init__(self, problem: Objective) -> None:
        self.X, self.l2, self.intercept = problem.X, problem.l2, problem.intercept
        if self.l2 and self.X.shape[1] > len(self.X):  # the optimum lies in the span of the rows
            centred = self.X - np.median(self.X, axis=0) * self.intercept
            _clear_repeated_giants(centred, np.abs(self.X).max(axis=0), self.l2)
            self.X = _in_span_of_rows(centred)

    def for_rows(self, weights: Array) -> Basis:
        """The one for which Bᵀ·diag(weights)·B + PᵀP = I."""
        X, roots = self._centred(weights), np.sqrt(weights)[:, None]
        # A QR of each block of rows, then of the stacked factors, needs no second copy of X.
        height = max(4096, 4 * X.shape[1])
        blocks = (slice(start, start + height) for start in range(0, len(X), height))
        factors = [np.asarray(np.linalg.qr(X[rows] * roots[rows], mode="r")) for rows in blocks]
        if self.l2:
            factors.append(math.sqrt(self.l2) * np.eye(X.shape[1]))
        triangle = np.asarray(np.linalg.qr(np.vstack(factors), mode="r"))
        # Values are rounded in proportion to their size, offset and all. No weights can fit that.
        offsets = self.X[weights.argmax()] * math.sqrt(weights.sum()) * self.intercept
        lengths = np.hypot(np.linalg.norm(triangle, axis=0), offsets)
        lengths[lengths == 0] = 1
        _, singular, directions = np.linalg.svd(triangle / lengths, full_matrices=False)
        kept = singular > (least := _RANK_TOLERANCE * max(singular[0], 1))
        to_weights = (directions[kept] / singular[kept, None] / lengths).T
        room = (singular[kept] / least).min(initial=math.inf) ** 2
        if not self.intercept:
            return Basis(X @ to_weights, math.sqrt(self.l2) * to_weights, room)
        to_weights = np.hstack([np.zeros((len(to_weights), 1)), to_weights])
        basis = X @ to_weights
        basis[:, 0] = 1 / math.sqrt(weights.sum())
        return Basis(basis, math.sqrt(self.l2) * to_weights, room)

    def _centred(self, weights: Array) -> Array:
        if not self.intercept:
            return self.X
        X = self.X - self.X[weights.argmax()]  # makes constant columns exactly zero
        # Equal terms round the same way, and one long sum's error would pass for a direction.
        blocks = (slice(start, start + _SUMMED_ROWS) for start in range(0, len(X), _SUMMED_ROWS))
        sums = np.column_stack([weights[rows] @ X[rows] for rows in blocks])
        X -= sums.sum(axis=1) / weights.sum()
        return np.asarray(X)


def _clear_repeated_giants(X: Array, peaks: Array, l2: float) -> None:
    """One huge column serves as well as two, as neither is held back by the penalty."""
    sizes, span = np.median(np.abs(X), axis=0), np.empty((len(X), 0))
    ordinary = max(np.partition(sizes, -len(X))[-len(X)], math.sqrt(l2))
    for j in np.flatnonzero(sizes > _GIANT * ordinary):
        wider, triangle = np.linalg.qr(np.column_stack([span, X[:, j]]))
        if abs(triangle[-1, -1]) > _RANK_TOLERANCE * peaks[j]:
            span = wider
        else:
            X[:, j] = 0


def _in_span_of_rows(X: Array) -> Array:
    """Sorting and pivoting give a huge column or row its own coordinate, which spares the rest."""
    from scipy.linalg import qr

    columns = np.argsort(-(peaks := np.abs(X).max(axis=0)))
    _, triangle, rows = qr(X.T[columns], overwrite_a=True, mode="raw", pivoting=True)
    # Repeated rows leave only rounding in the last coordinates.
    real = np.abs(triangle.diagonal()) > _RANK_TOLERANCE * peaks[columns[: len(X)]]
    rank = 1 + np.flatnonzero(real).max(initial=0)
    return np.asarray(triangle[:rank].T[rows.argsort()])
