"""The logistic objective of k classes at once, and its minimum along a line.

With the design A, labels `signs` of ±1 and shape (k, m), and weights W of shape (k, 1 + d):

    margins   = signs ∘ W·Aᵀ
    objective = Σ log(1 + exp(-margins)) + Σ ridge ∘ W² / 2      (m times the problem's)
    miss      = 1 / (1 + exp(margins))                           (the wrong label's probability)
    gradient  = ridge ∘ W - (signs ∘ miss)·A
    Hessian   = Aᵀ·diag(miss ∘ (1 - miss))·A + diag(ridge)       (one for each class)

Margins are linear in W, so a search along a line needs no further pass over the data.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fitbench import Array

# Beyond this margin a row's loss is nothing. With any less curvature, products would go denormal
# in float32, and in float64 rounding would pass for a direction in which to descend.
_CERTAIN = {4: 40.0, 8: 50.0}  # by the size of a float
_FLAT = 0.15  # a line search ends where the slope has fallen to this share
_MAX_TRIALS = 30


@dataclass(frozen=True)
class Goal:
    """What is minimised, and how closely."""

    l2: float
    intercept: bool
    tol: float
    certain: bool = True  # False where an estimate of the gap will do, in place of a bound
    report: Callable[[Array, Array], None] | None = None  # takes coefficients and intercepts

    def ridge(self, features: int) -> Array:
        """The penalty of each weight. An absent intercept gets one, which holds it at zero."""
        ridge = np.full(1 + features, float(self.l2))
        ridge[0] = not self.intercept
        return ridge

    def allowance(self, objective: float) -> float:
        """The gap that may be left. It is infinite once there is plainly no optimum to reach."""
        # A loss well under that of one undecided row means that all rows are separated.
        if not self.l2 and objective < math.log(2) / 10:
            return math.inf
        return 0.9 * self.tol * objective  # the rest is for rounding

    @staticmethod
    def layer(weights: Array, centre: Array) -> tuple[Array, Array]:
        """The coefficients and intercepts for features that are not centred."""
        return weights[:, 1:], weights[:, 0] - weights[:, 1:] @ centre

    def offer(self, weights: Array, centre: Array) -> None:
        if self.report is not None:
            self.report(*self.layer(weights, centre))


@dataclass(frozen=True)
class Point:
    """Weights, with what the loss needs to know of each row there."""

    weights: Array
    margins: Array
    miss: Array
    curvature: Array
    ridge: Array

    @classmethod
    def at(cls, weights: Array, margins: Array, ridge: Array, spent: Self | None = None) -> Self:
        """This overwrites the `miss` and `curvature` of `spent`: fresh memory is slow to touch."""
        limit = _CERTAIN[margins.itemsize]
        odds = margins.clip(-limit, limit, out=spent.curvature if spent else None)
        np.exp(odds, out=odds)
        miss = np.add(odds, 1, out=spent.miss if spent else None)
        np.reciprocal(miss, out=miss)
        odds *= miss
        odds *= miss
        return cls(weights, margins, miss, odds, ridge)

    @cached_property
    def objective(self) -> Array:
        """(k,)"""
        return log_loss(self.margins).sum(axis=1) + self.weights**2 @ self.ridge / 2

    @cached_property
    def mass(self) -> Array:
        """(k,): the curvature of all rows together."""
        return self.curvature.sum(axis=1).astype(np.float64)


def log_loss(margins: Array) -> Array:
    """log(1 + exp(-margins)), without overflow."""
    surprise = -margins
    loss = np.minimum(surprise, 40)
    np.log1p(np.exp(loss, out=loss), out=loss)
    return np.maximum(loss, surprise, out=loss)


def base_rates(signs: Array, features: int, intercept: bool) -> Array:
    """The best weights that ignore the features."""
    weights = np.zeros((len(signs), 1 + features))
    if intercept:
        rows, lead = signs.shape[1], signs.sum(axis=1).astype(np.float64)
        # A class with no rows has its optimum at infinity; this is as good to 1e-12.
        weights[:, 0] = np.log((rows + lead + 1e-12) / (rows - lead + 1e-12))
    return weights


def line_search(start: Point, direction: Array, change: Array, moving: Array) -> Point:
    """Near the lowest point of each moving class along `direction`. This uses up `start`.

    `change` is what one unit of `direction` adds to the margins. This is Newton's method on the
    step length, kept inside a bracket. Late in a fit, its first trial is accepted.
    """
    pull = start.ridge * direction
    stiffness, squared = np.vecdot(pull, direction), change * change
    margins = np.empty_like(change)

    def derivatives(point: Point) -> tuple[Array, Array]:
        slope = np.vecdot(pull, point.weights) - np.vecdot(point.miss, change)
        return slope, stiffness + np.vecdot(point.curvature, squared)

    def advance(length: Array) -> Point:
        np.multiply(change, length.astype(change.dtype)[:, None], out=margins)
        np.add(margins, start.margins, out=margins)
        return Point.at(start.weights + length[:, None] * direction, margins, start.ridge, start)

    slope, first_bend = derivatives(start)
    searching, flat = moving & (slope < 0), -_FLAT * slope
    length = np.where(searching, slope / -first_bend, 0)
    low, high = np.zeros(1), np.array([np.inf])
    for _ in range(_MAX_TRIALS):
        point = advance(length)
        slope, bend = derivatives(point)
        unsettled = ~(np.abs(slope) <= flat)
        # Far past the minimum the line can be flat too. The objective tells, at a price.
        past = searching & ~unsettled & (slope > 0) & (2 * bend < first_bend)
        if past.any():
            unsettled |= past & (point.objective > start.objective)
        searching &= unsettled
        if not searching.any():
            return point
        low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
        length = np.where(searching, _bracketed(length - slope / bend, low, high), length)
    return advance(np.where(searching, low, length))


def _bracketed(guess: Array, low: Array, high: Array) -> Array:
    """`guess` if it is inside the bracket and no wild leap; else a point that is."""
    middle = np.where(low > 0, np.minimum(np.sqrt(low * high), 10 * low), high / 4)
    return np.where((low < guess) & (guess < np.minimum(high, 4 * middle)), guess, middle)
