"""What the moments of X - shift say about its columns."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fitbench import Array

from .._kernels import kernel
from ..logistic_goal import Goal
from .design import Columns
from .outlying import Search, outlying_rows

# A spike is in a column that is mostly at its shift; heavy tails gain less than the search costs.
# It has this share of its column's squares, this many deviations, and this square beside λ.
_SPIKE_SHARE, _SPIKE_SIZE, _SPIKE_PENALTIES = 1 / 64, 7, 16


def describe(
    X: Array, shift: Array, moments: list[Array], usual: Array, goal: Goal
) -> tuple[Columns, Callable[[Search], Array]]:
    """Also gives the search for outliers, which costs a pass that an easy fit never needs.

    moments: each column's sum, sum of squares and largest square.
    """
    facts, peaks = np.empty((5, len(shift))), np.empty(1 + len(shift))
    _describe(facts, peaks, shift, usual, *moments, len(X), goal.intercept, float(goal.l2))
    offset, centre, variance, hold, limits = facts
    if not goal.l2 and len(held := hold.nonzero()[0]):  # squares may have underflowed
        hold[held] *= (X[:, held] == shift[held]).all(axis=0)
    columns = Columns(goal.intercept, shift, offset, centre, variance, hold, limits, peaks, X)
    return columns, partial(outlying_rows, len(X), moments[1], moments[2], usual, goal.l2)


@kernel
def _describe(
    facts: Array,
    peaks: Array,
    shift: Array,
    usual: Array,
    sums: Array,
    squares: Array,
    highest: Array,
    rows: int,
    intercept: bool,
    l2: float,
) -> None:
    """Write the offset, centre, variance, hold and limit for spikes."""
    peaks[0], hold = 1, squares.sum() / len(squares)
    for j in range(len(shift)):
        facts[0, j] = offset = sums[j] * (intercept / rows)
        facts[1, j] = shift[j] + offset
        facts[2, j] = np.maximum(squares[j] / rows - offset**2, 0)
        facts[3, j] = 0 if squares[j] else hold
        peaks[1 + j] = np.sqrt(highest[j]) + abs(offset)
        least = max(_SPIKE_SHARE * rows, _SPIKE_SIZE**2) * facts[2, j] + _SPIKE_PENALTIES * l2
        # Off its shift, a column's usual value is squares / sums. `highest` may be of all columns.
        likely = min(highest[j], squares[j], (2 * squares[j] / sums[j]) ** 2)
        is_likely = usual[j] == np.inf and 0 < least < likely
        facts[4, j] = np.sqrt(least) + abs(offset) if is_likely else np.inf
