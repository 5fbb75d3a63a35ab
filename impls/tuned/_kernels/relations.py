"""Linear relations between some features of X, in float64. logistic_null.py looks for them.

A relation has a coefficient for each term: the features `used`, less a shift; then the intercept.
"""

import numpy as np

from fitbench import Array

from . import kernel
from .loops import add_multiple, dot, inner
from .vectors import prefetch

_ROUNDING = 1e-13  # of the sizes of a score's terms
_BLOCK = 128  # rows
_OBJECTIONS = 4  # to one relation, after which it is not tested further


def sample_terms(X: Array, rows: Array, used: Array, intercept: bool) -> tuple[Array, Array]:
    """(terms, rows), and the shift: each feature's smallest value, which is never an outlier."""
    terms, shift = np.empty((1 + len(used), len(rows))), np.zeros(len(used))
    _sample(terms, shift, X, rows, used, intercept)
    return terms, shift


def objectors(X: Array, used: Array, shift: Array, sample: Array, relations: Array) -> Array:
    """For each relation, the first few rows that break it; then -1."""
    found, count = np.full((len(relations), _OBJECTIONS), -1), np.zeros(len(relations), np.intp)
    involved = np.flatnonzero(relations[:, :-1].any(axis=0))
    spare = np.empty((len(involved) + 2, _BLOCK)), np.zeros(len(relations))
    _test_all(found, count, *spare, X, used, involved, shift, sample, relations)
    return found


def remainders(X: Array, used: Array, shift: Array, relations: Array) -> Array:
    """(rows, relations): what each leaves of each row. These have no term for the intercept."""
    out = np.empty((len(X), len(relations)))
    _combine(out, np.empty(len(used)), X, used, shift, relations)
    return out


@kernel
def _combine(
    out: Array, terms: Array, X: Array, used: Array, shift: Array, relations: Array
) -> None:
    for i in range(len(X)):
        for j in range(len(used)):
            terms[j] = X[i, np.uintp(used[j])] - shift[j]
        for k in range(len(relations)):
            out[i, k] = dot(terms, relations[k])


@kernel
def orthonormalise(rows: Array, metric: Array) -> None:
    for k in range(len(rows)):
        for earlier in range(k):
            add_multiple(rows[k], -inner(rows[k], rows[earlier], metric), rows[earlier])
        scale = 1 / np.sqrt(inner(rows[k], rows[k], metric))
        for j in range(len(metric)):
            rows[k, j] *= scale


@kernel
def _sample(out: Array, shift: Array, X: Array, rows: Array, used: Array, intercept: bool) -> None:
    for j in range(len(used)):
        least = np.inf
        for i in range(len(rows)):
            out[j, i] = value = X[rows[i], used[j]]
            least = value if abs(value) < abs(least) else least
        shift[j] = least * intercept
        for i in range(len(rows)):
            out[j, i] -= shift[j]
    out[-1].fill(intercept)


@kernel
def _test_all(
    found: Array,
    count: Array,
    spare: Array,
    slack: Array,
    X: Array,
    used: Array,
    involved: Array,
    shift: Array,
    sample: Array,
    relations: Array,
) -> None:
    terms, scores, sizes, level = spare[2:], spare[0], spare[1], sample[-1, 0]
    for j in involved:  # to take the shift away can leave a term that is smaller than its rounding
        for k in range(len(relations)):
            slack[k] += abs(relations[k, j] * shift[j])
    for start in range(0, len(X), _BLOCK):
        block, undecided = X[start : start + _BLOCK], False
        for at, j in enumerate(involved):
            column, less = np.uintp(used[j]), shift[j]
            for i in range(len(block)):
                prefetch(block, i + _BLOCK, column)
                terms[at, i] = block[i, column] - less
        for k in range(len(relations)):
            if count[k] == _OBJECTIONS:
                continue
            scores.fill(relations[k, -1] * level)
            sizes.fill(abs(scores[0]) + slack[k])
            for at, j in enumerate(involved):
                factor = relations[k, j]
                for i in range(len(block) if factor else 0):
                    scores[i] += factor * terms[at, i]
                    sizes[i] += abs(factor * terms[at, i])
            first, undecided = _BLOCK, True
            for i in range(len(block)):
                first = min(first, _BLOCK if abs(scores[i]) <= _ROUNDING * sizes[i] else i)
            if first < _BLOCK:
                found[k, count[k]] = start + first
                count[k] += 1
        if not undecided:
            break
