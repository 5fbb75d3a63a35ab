"""The rows with a value that dwarfs both the penalty and the rest of its column.

They are in every sample, and stand for no others.
"""

import numpy as np

from fitbench import Array

from .._kernels import kernel

FEEBLE = 0.05  # a penalty, beside which a few rows in or out of a sample can decide its Hessian
_SHARE = 1 / 16  # of a column's sum of squares
_SIZE = 300  # times its usual size: many such values can share that sum
_SAMPLED = 90  # a feature that one row in so many has is in any sample
# The share in a rare feature with outliers, whose lesser values count once the large are fitted.
_RARE_SHARE = 2**-12


def no_rows(_: Array | None) -> Array:
    return np.zeros(0, np.intp)


def outlying_rows(
    X: Array,
    shift: Array,
    squares: Array,
    highest: Array,
    usual: Array,
    l2: float,
    peaks: Array | None,
) -> Array:
    """Of X - shift, whose columns have these sums of squares, and no square over `highest`.

    peaks: no value in that row is larger, if they are known.
    """
    # With little penalty, H is flat if its sample misses a rare feature.
    shares = np.where((usual == np.inf) & (l2 < FEEBLE), min(_SHARE, _SAMPLED / len(X)), _SHARE)
    limits = np.maximum(np.fmin(shares * squares, (_SIZE * usual) ** 2), 100 * l2)
    if not (np.minimum(highest, squares) > limits).any():
        return no_rows(peaks)
    rows, columns = np.zeros(len(X), bool), np.zeros(len(shift), bool)

    def mark() -> None:
        least = np.sqrt(limits[squares > limits].min())
        suspects = np.arange(len(X)) if peaks is None else np.flatnonzero(peaks > least)
        _mark_beyond(rows, columns, X, suspects, shift, limits)

    mark()
    if (rare := columns & (usual == np.inf)).any():
        limits[rare] = np.maximum(_RARE_SHARE * squares[rare], 100 * l2)
        mark()
    return rows.nonzero()[0]


@kernel
def _mark_beyond(
    rows: Array, columns: Array, X: Array, suspects: Array, shift: Array, limits: Array
) -> None:
    for i in suspects:
        beyond = False
        for j in range(len(limits)):
            beyond |= (X[i, j] - shift[j]) ** 2 > limits[j]
        rows[i] = beyond
        for j in range(len(limits) if beyond else 0):
            columns[j] |= (X[i, j] - shift[j]) ** 2 > limits[j]
