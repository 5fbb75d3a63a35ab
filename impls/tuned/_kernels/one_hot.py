"""Full sets of one-hot columns, in any units: neighbours of which each row has just one high.

The columns' moments suggest them, and one pass over X confirms them. That costs far less than
relations.py's search, whose samples miss rare categories.
"""

import numpy as np

from fitbench import Array

from . import kernel, step
from .vectors import prefetch

_SURVEYED_ROWS, _AHEAD_ROWS = 16, 6
_ROUGH, _ROUNDING = 1e-3, 3e-6  # the errors of a value and of a set's shares, by the moments
_KEYS = np.random.default_rng(0).integers(2**44, 2**45, 1024)


def one_hot_sets(X: Array, shift: Array, offset: Array, variance: Array) -> Array:
    """(sets, d): for each, weights that give all rows one score. There are none unless all hold.

    offset, variance: of X - shift, where `shift` is one of each column's values.
    """
    (numbers, keys), room = np.zeros((2, len(shift)), np.int64), np.empty((3, len(shift)))
    shares, heights, weights = room
    count = _suggest(numbers, shares, heights, X, shift, offset, variance)
    if count and _weigh(weights, keys, numbers, heights, X, shift):
        return np.asarray((numbers == np.arange(1, 1 + count)[:, None]) * weights)
    return room[:0]


@kernel
def _suggest(
    numbers: Array,
    shares: Array,
    heights: Array,
    X: Array,
    shift: Array,
    offset: Array,
    variance: Array,
) -> int:
    """Number the runs of two-valued columns whose shares of high rows add up to 1."""
    rows, slack = X[:: 1 + len(X) // _SURVEYED_ROWS], max(0.3 / len(X), _ROUNDING)
    count, first, total = 0, 0, 0.0
    for j in range(len(shift)):
        heights[j] = offset[j] + variance[j] / offset[j] if variance[j] else 0
        shares[j] = offset[j] / heights[j] if heights[j] else 0
        if not _has_two_values(rows[:, j], shift[j], heights[j]):
            first, total = j + 1, 0.0
            continue
        shares[j] = 1 - shares[j] if heights[j] < 0 else shares[j]
        total += shares[j]
        while total > 1 + slack and first <= j:
            first, total = first + 1, total - shares[first]
        if total >= 1 - slack and _one_is_high(rows, shift, heights, first, j + 1):
            count += 1
            for member in range(first, j + 1):
                numbers[member] = count * (heights[member] != 0)
            first, total = j + 1, 0.0
    return count


@step
def _has_two_values(values: Array, level: float, height: float) -> bool:
    for value in values:
        if value != level and not abs(value - level - height) < _ROUGH * abs(height):
            return False
    return bool(abs(height) < np.inf)


@step
def _one_is_high(rows: Array, shift: Array, heights: Array, start: int, stop: int) -> bool:
    for row in rows:
        high = 0
        for j in range(start, stop):
            high += (row[j] != shift[j]) != (heights[j] < 0)
        if high != 1:
            return False
    return True


@kernel
def _weigh(out: Array, keys: Array, numbers: Array, heights: Array, X: Array, shift: Array) -> bool:
    """Write each member's weight, if the sets hold.

    Each set has a random key, so a row's keys add up to those of all sets. A column whose shift
    is its high value counts down.
    """
    total, start, stop = 0, len(numbers), 0
    for j, number in enumerate(numbers):
        if number:
            key = _KEYS[number % len(_KEYS)]
            keys[j] = -key if heights[j] < 0 else key
            total += key * (not stop or number != numbers[stop - 1]) + min(keys[j], 0)
            start, stop = min(start, j), j + 1
    out.fill(np.nan)
    holds = _confirm(out, X, shift, keys, total, start, stop)
    for j, number in enumerate(numbers):
        out[j] = np.sign(heights[j]) / (out[j] - shift[j]) if number else 0
        holds &= np.isfinite(out[j])
    return holds


@step
def _confirm(
    others: Array, X: Array, shift: Array, keys: Array, total: int, start: int, stop: int
) -> bool:
    """Whether the keys of each row's columns that are off their shift add up to `total`.

    Those must all have one other value, which is written.
    """
    part = slice(start, stop)
    others, shift, keys = others[part], shift[part], keys[part]
    length, last = (len(X) + 3) // 4, len(X) - 1
    for i in range(length):  # a row from each of four streams
        at = i, min(i + length, last), min(i + 2 * length, last), min(i + 3 * length, last)
        for row in at:  # a few columns of long rows are too far apart for the processor to foresee
            prefetch(X, row + _AHEAD_ROWS, start)
            prefetch(X, row + _AHEAD_ROWS, stop - 1)
        u, v, w, x = X[at[0], part], X[at[1], part], X[at[2], part], X[at[3], part]
        a = b = c = d = new = 0
        for j in range(len(keys)):
            key, level, other, p, q, r, s = keys[j], shift[j], others[j], u[j], v[j], w[j], x[j]
            a, b = a + (key if p != level else 0), b + (key if q != level else 0)
            c, d = c + (key if r != level else 0), d + (key if s != level else 0)
            strange = _is_third(p, level, other) | _is_third(q, level, other)
            new |= key if strange | _is_third(r, level, other) | _is_third(s, level, other) else 0
        if not a == b == c == d == total:
            return False
        if new:
            for row in at:
                if not _learn(others, X[row, part], shift, keys):
                    return False
    return True


@step
def _is_third(value: float, level: float, other: float) -> bool:
    return (value != level) & (value != other)


@step
def _learn(others: Array, row: Array, shift: Array, keys: Array) -> bool:
    """False if a column has a third value."""
    for j in range(len(keys)):
        if keys[j] and _is_third(row[j], shift[j], others[j]):
            if not np.isnan(others[j]):
                return False
            others[j] = row[j]
    return True
