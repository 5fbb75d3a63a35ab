"""Makes the copy of X whose products are fastest, and takes the columns' moments on the way.

The copy is of X - shift, so that an offset does not use up its digits.
"""

from functools import partial

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.sparse import csr_array

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.casts import TOP
from .._kernels.products import padded, whole_vectors
from .._kernels.rounded_copy import RANGE, rounded_copy
from .._kernels.vectors import MULTIPLIES_PAIRS, prefetch
from ..logistic_goal import Goal
from .columns import describe
from .design import READ_COST, ROW_ITEMS, SPARSE_COST, Design
from .floats import DenseDesign, DoubleDesign, SparseDesign
from .narrow import NARROW, NarrowDesign, narrow_copy, suits_columns
from .rounded import RoundedDesign
from .survey import Survey, survey

_FEW_ITEMS = 2**18  # dense products with so few are quick anyway
_AHEAD_ITEMS = 1024


def fastest_copy(X: Array, outputs: int, goal: Goal, may_round: bool = True) -> Design:
    """The design in the form whose products are fastest."""
    m, d = X.shape
    # These are swept for every row, which takes half as long again if they straddle cache lines.
    shift, *moments = padded(4, 2 * whole_vectors(d)).view(np.float64)[:, :d]
    seen = survey(X, shift, goal.l2, goal.intercept)

    facts = partial(describe, X, shift, moments, seen.usual, goal)  # once there are moments
    if (sparse := _sparse_copy(X, shift, moments, outputs, seen.density)) is not None:
        return SparseDesign(sparse, *facts())
    if suits_columns(d, outputs):
        return NarrowDesign(narrow_copy(X, shift, moments), *facts())
    may_round = may_round and _suits_rounding(X, seen, goal.tol)
    if may_round and (rounded := rounded_copy(X, shift, moments, outputs)):
        return RoundedDesign(rounded[0], *facts(), rounded[1], outputs)
    matrix = _dense_copy(X, shift, moments)
    return DenseDesign(matrix, *facts(), outputs) if m >= 4 else DoubleDesign(X, *facts())


def _suits_rounding(X: Array, seen: Survey, tol: float) -> bool:
    """Whether it is likely to save time, and blur.py to find it harmless."""
    m, d = X.shape
    if not MULTIPLIES_PAIRS or m < 4 or d < NARROW:
        return False
    blur = seen.peak / TOP**2 / 8 * seen.trace * min(1, m / d)
    return RANGE[0] < seen.peak < RANGE[1] and blur < tol


def _dense_copy(X: Array, shift: Array, moments: list[Array]) -> Array:
    m, d = X.shape
    # Rows that start on a cache line are faster to read, but are not worth much memory.
    out = padded(m, whole_vectors(d) if whole_vectors(d) <= 1.25 * d else d, zeroed=False)
    _copy_all(out, X, shift, *moments)
    return out


def _sparse_copy(
    X: Array, shift: Array, moments: list[Array], outputs: int, density: float
) -> csr_array | None:
    """None if it would not be clearly faster than a dense copy."""
    most = max(READ_COST, outputs) / (SPARSE_COST * outputs) / 2  # as a share of the items
    if X.size <= _FEW_ITEMS or density + ROW_ITEMS / X.shape[1] > most:
        return None
    room = min(int(2 * most * X.size) + X.shape[1], 2**31 - 1)
    values, columns = np.empty(room, np.float32), np.empty(room, np.int32)
    starts = np.zeros(1 + len(X), np.int32)
    if not _copy_non_zeros(values, columns, starts, X, shift, *moments):
        return None
    return csr_array((values[: starts[-1]], columns[: starts[-1]], starts), shape=X.shape)


@kernel
def _copy_all(
    out: Array, X: Array, shift: Array, sums: Array, squares: Array, peaks: Array
) -> None:
    m, d = X.shape
    for moment in (sums, squares, peaks):  # another copy may have given up
        moment.fill(0)
    for i in range(m):
        for j in range(d):
            out[i, j] = _noted(X[i, j] - shift[j], j, sums, squares, peaks)
        for j in range(d, out.shape[1]):
            out[i, j] = 0


@kernel
def _copy_non_zeros(
    values: Array,
    columns: Array,
    starts: Array,
    X: Array,
    shift: Array,
    sums: Array,
    squares: Array,
    peaks: Array,
) -> bool:
    """False if there is no room."""
    count, d = 0, X.shape[1]
    for i in range(len(X)):
        if count + d > len(values):
            return False
        for start in range(0, d, 64):
            for j in range(0, 64, 8):
                prefetch(X, i, start + j + _AHEAD_ITEMS)
            row, zero, found = X[i, start : start + 64], shift[start:], np.uint64(0)
            for j in range(len(row)):  # one bit for each item, which LLVM can vectorise
                found |= np.uint64(row[j] != zero[j]) << np.uint64(j)
            while found:
                at = np.uintp(start + np.intp(trailing_zeros(found)))
                values[count] = _noted(X[i, at] - shift[at], at, sums, squares, peaks)
                columns[count] = at
                found, count = found & (found - np.uint64(1)), count + 1
        starts[i + 1] = count
    return True


@step
def _noted(value: float, column: int, sums: Array, squares: Array, peaks: Array) -> float:
    sums[column] += value
    squares[column] += value * value
    peaks[column] = max(peaks[column], value * value)
    return value
