"""The search for logistic_telltales.py's features. Most are ruled out by their first few rows."""

import numpy as np

from fitbench import Array

from . import kernel, step
from .loops import write_medians
from .vectors import prefetch

_STREAMS = 64  # parts of X that are read in turn, as its rows may be sorted by class
_LEAST_SHARE, _LEAST = 1e-4, 1e-100  # a value's distance from its level, which a weight can use


def find_telltales(X: Array, signs: Array, intercept: bool) -> tuple[Array, Array] | None:
    """Each feature's level; and for each class, the sign of its weight if it is one, or else 0."""
    levels, sides = np.zeros(d := X.shape[1]), np.zeros((len(signs), d))
    found = _search(levels, sides, np.empty(d, np.uintp), X, signs, bool(intercept))
    return (levels, sides) if found else None


@kernel
def _search(
    levels: Array, sides: Array, left: Array, X: Array, signs: Array, intercept: bool
) -> bool:
    (m, d), length = X.shape, -(-len(X) // _STREAMS)
    if intercept:
        write_medians(levels, X)
    for k in range(len(signs)):
        for j in range(d):
            left[j] = j
        count = d
        for first in range(length):
            for i in range(first, m, length):
                for j in left[:count]:
                    prefetch(X, i + 1, j)
                count = _narrow_down(left[:count], sides[k], X[i], levels, signs[k, i])
            if not count:
                break
    return bool(sides.any())


@step
def _narrow_down(left: Array, sides: Array, row: Array, levels: Array, sign: float) -> int:
    """Move the features that this row does not rule out to the front. Returns their count."""
    count = 0
    for j in left:
        distance = row[j] - levels[j]
        if distance:
            side = np.sign(distance) * sign
            if side == -sides[j] or abs(distance) < _LEAST_SHARE * abs(levels[j]) + _LEAST:
                sides[j] = 0
                continue
            sides[j] = side
        left[count], count = j, count + 1
    return count
