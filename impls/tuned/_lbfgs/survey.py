"""What a few rows of X say about the copy that would suit it."""

from typing import NamedTuple

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.loops import of_rank, rank, write_medians

_ROWS = 16
_FLATTEST = 1 / 30  # a guess at the least curvature, beside a column's sum of squares


class Survey(NamedTuple):
    """Of X - shift."""

    density: float  # the share of values that are not zero
    peak: float  # the mean of the rows' largest squares
    trace: float  # a guess at that of H⁻¹
    usual: Array  # (d,): about the geometric mean of a column's sizes; infinite if most are zero


def survey(X: Array, shift: Array, l2: float, intercept: bool) -> Survey:
    """Also writes `shift`, which is the median of three values of each column."""
    sums = np.zeros((3, len(shift)))
    density, peak, trace = _survey(X, shift, float(l2), bool(intercept), sums)
    return Survey(density, peak, trace, sums[0])


@kernel
def _survey(
    X: Array, shift: Array, l2: float, intercept: bool, sums: Array
) -> tuple[float, float, float]:
    (m, d), count, peaks, trace = X.shape, 0, 0.0, 0.0
    usual, filled, squares = sums[0], sums[1], sums[2]
    if intercept:
        write_medians(shift, X)
    for i in range(0, m, 1 + m // _ROWS):
        most = rank(0.0)
        for j in range(d):
            value = X[i, j] - shift[j]
            squares[j] += value * value
            usual[j] += rank(value)  # which grows as its logarithm
            filled[j] += value != 0
            most = max(most, rank(value))
        count, peaks = count + 1, peaks + np.float64(of_rank(most)) ** 2
    for j in range(d):
        if filled[j]:  # else it may be constant, or just sparse
            trace += 1 / (l2 + _FLATTEST * m / count * squares[j])
        usual[j] = of_rank(int(usual[j] / filled[j])) if 2 * filled[j] > count else np.inf
    return filled.sum() / (count * d), peaks / count, trace
