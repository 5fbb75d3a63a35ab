"""What the moments of X - shift say about its columns, and which rows stand out in them."""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from ..logistic_goal import Goal
from .design import Columns

_OUTLYING_SHARE = 1 / 16  # of a column's sum of squares
_OUTLYING_SIZE = 300  # times its usual size: many such values can share that sum
_NO_ROWS = np.zeros(0, np.intp)


def describe(
    X: Array, shift: Array, moments: list[Array], usual: Array, goal: Goal
) -> tuple[Columns, Array]:
    """Also gives the rows with a value that dwarfs both the penalty and the rest of its column.

    moments: each column's sum, sum of squares and largest square.
    """
    facts, peaks = np.empty((4, len(shift))), np.empty(1 + len(shift))
    settings = len(X), goal.intercept, float(goal.l2)
    outlying = _describe(facts, peaks, shift, *moments, usual, *settings)
    columns = Columns(goal.intercept, shift, facts[0], facts[1], facts[2], peaks)
    if not outlying:
        return columns, _NO_ROWS
    _mark_beyond(found := np.empty(len(X), bool), X, shift, facts[3])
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
    """Write the offset, centre, variance and outliers' limit. Returns whether there may be any."""
    outlying, peaks[0] = False, 1
    for j in range(len(shift)):
        facts[0, j] = offset = sums[j] * (intercept / rows)
        facts[1, j] = shift[j] + offset
        facts[2, j] = np.maximum(squares[j] / rows - offset**2, 0)
        limit = min(squares[j] * _OUTLYING_SHARE, (_OUTLYING_SIZE * usual[j]) ** 2)
        facts[3, j] = limit = max(limit, 100 * l2)
        peaks[1 + j] = np.sqrt(highest[j]) + abs(offset)
        outlying |= highest[j] > limit
    return outlying


@kernel
def _mark_beyond(found: Array, X: Array, shift: Array, limits: Array) -> None:
    for i in range(len(X)):
        beyond = False
        for j in range(len(limits)):
            beyond |= (X[i, j] - shift[j]) ** 2 > limits[j]
        found[i] = beyond
