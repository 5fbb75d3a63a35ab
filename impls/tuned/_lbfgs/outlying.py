"""The rows with a value that dwarfs both the penalty and the rest of its column.

They are in every sample, and stand for no others.
"""

from collections.abc import Callable

import numpy as np

from fitbench import Array

from .._kernels.spikes import Spikes

Search = Callable[[Array], Spikes]  # for the values over these limits

FEEBLE = 0.05  # a penalty, beside which a few rows in or out of a sample can decide its Hessian
_SHARE = 1 / 16  # of a column's sum of squares
_SIZE = 300  # times its usual size: many such values can share that sum
_SAMPLED = 90  # a feature that one row in so many has is in any sample
# The share in a rare feature with outliers, whose lesser values count once the large are fitted.
_RARE_SHARE = 2**-12


def no_rows(_: Search) -> Array:
    return np.zeros(0, np.intp)


def outlying_rows(
    m: int, squares: Array, highest: Array, usual: Array, l2: float, values_over: Search
) -> Array:
    """Of m rows, whose columns have these sums of squares, and no square over `highest`."""
    # With little penalty, H is flat if its sample misses a rare feature.
    shares = np.where((usual == np.inf) & (l2 < FEEBLE), min(_SHARE, _SAMPLED / m), _SHARE)
    limits = np.maximum(np.fmin(shares * squares, (_SIZE * usual) ** 2), 100 * l2)
    if not (possible := np.minimum(highest, squares) > limits).any():
        return no_rows(values_over)
    rows, columns = np.zeros(m, bool), np.zeros(len(limits), bool)
    found = values_over(np.sqrt(np.where(possible, limits, np.inf)))
    rows[found.rows] = columns[found.columns] = True
    if (rare := columns & (usual == np.inf)).any():
        limits = np.maximum(_RARE_SHARE * squares, 100 * l2)
        rows[values_over(np.sqrt(np.where(rare, limits, np.inf))).rows] = True
    return rows.nonzero()[0]
