"""The logistic objective of k classes at once, and how closely it is to be minimised.

With the design A, labels `signs` of ±1 and shape (k, m), and weights W of shape (k, 1 + d):

    scores    = W·Aᵀ
    margins   = signs ∘ scores
    objective = Σ log(1 + exp(-margins)) + Σ ridge ∘ W² / 2      (m times the problem's)
    miss      = 1 / (1 + exp(margins))                           (the wrong label's probability)
    gradient  = ridge ∘ W - (signs ∘ miss)·A
    Hessian   = Aᵀ·diag(miss ∘ (1 - miss))·A + diag(ridge)       (one for each class)

In a fit of one class, a sign of 0 marks a row as absent.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fitbench import Array


@dataclass(frozen=True)
class Goal:
    """What is minimised, and how closely."""

    l2: float
    intercept: bool
    tol: float
    holds: Array | float = 0.0  # a further penalty, for features that only absent rows vary
    certain: bool = True  # False where an estimate of the gap will do, in place of a bound
    may_drop_rows: bool = True  # False within logistic_outliers.py's own fits
    report: Callable[[Array, Array], None] | None = None  # takes coefficients and intercepts

    def ridge(self, features: int) -> Array:
        """The penalty of each weight. An absent intercept gets one, which holds it at zero."""
        ridge = np.full(1 + features, float(self.l2))
        ridge[0] = not self.intercept
        ridge[1:] += self.holds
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


def base_rates(signs: Array, features: int, intercept: bool) -> Array:
    """The best weights that ignore the features."""
    weights = np.zeros((len(signs), 1 + features))
    if intercept:
        rows, leads = signs.shape[1], signs.sum(axis=1).tolist()
        # A class with no rows has its optimum at infinity; this is as good to 1e-12.
        weights[:, 0] = [math.log((rows + lead + 1e-12) / (rows - lead + 1e-12)) for lead in leads]
    return weights
