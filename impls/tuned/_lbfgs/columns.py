"""What the moments of X - shift say about its columns, and which rows stand out in them."""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from ..logistic_goal import Goal
from ..logistic_null import NullSpace
from .design import Columns

_OUTLYING_SHARE = 1 / 16  # of a column's sum of squares
_OUTLYING_SIZE = 300  # times its usual size: many such values can share that sum
# The share in a rare feature with outliers, whose lesser values count once the large are fitted.
_RARE_SHARE = 2**-12
_NO_ROWS = np.zeros(0, np.intp)


def describe(
    X: Array, shift: Array, moments: list[Array], usual: Array, goal: Goal
) -> tuple[Columns, Array]:
    """Also gives the rows with a value that dwarfs both the penalty and the rest of its column.

    moments: each column's sum, sum of squares and largest square.
    """
    facts, peaks = np.empty((5, len(shift))), np.empty(1 + len(shift))
    settings = len(X), goal.intercept, float(goal.l2)
    outlying = _describe(facts, peaks, shift, *moments, usual, *settings)
    if not goal.l2 and len(held := facts[3].nonzero()[0]):  # squares may have underflowed
        facts[3, held] *= (X[:, held] == shift[held]).all(axis=0)
    null = NullSpace(X, goal.intercept)
    columns = Columns(goal.intercept, shift, facts[0], facts[1], facts[2], facts[3], peaks, null, X)
    if not outlying:
        return columns, _NO_ROWS
    _mark_beyond(found := np.empty(len(X), bool), X, shift, facts[4])
    return columns, found.nonzero()[0]


@kernel
def _describe(
    facts: Array,
    peaks: Array,
    shift: Array,
    sums: Array,
    squares: Array,
    highest: Array,
    usual: Array,
    rows: int,
    intercept: bool,
    l2: float,
) -> bool:
    """Write the offset, centre, variance, hold and outliers' limit. True if there may be any."""
    outlying, peaks[0], hold = False, 1, squares.sum() / len(squares)
    for j in range(len(shift)):
        facts[0, j] = offset = sums[j] * (intercept / rows)
        facts[1, j] = shift[j] + offset
        facts[2, j] = np.maximum(squares[j] / rows - offset**2, 0)
        facts[3, j] = 0 if squares[j] else hold
        limit = min(squares[j] * _OUTLYING_SHARE, (_OUTLYING_SIZE * usual[j]) ** 2)
        if usual[j] == np.inf and highest[j] > limit:
            limit = squares[j] * _RARE_SHARE
        facts[4, j] = limit = max(limit, 100 * l2)
        peaks[1 + j] = np.sqrt(highest[j]) + abs(offset)
        outlying |= min(highest[j], squares[j]) > limit
    return outlying


@kernel
def _mark_beyond(found: Array, X: Array, shift: Array, limits: Array) -> None:
    for i in range(len(X)):
        beyond = False
        for j in range(len(limits)):
            beyond |= (X[i, j] - shift[j]) ** 2 > limits[j]
        found[i] = beyond
