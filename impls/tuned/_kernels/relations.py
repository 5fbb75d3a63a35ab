"""Linear relations between some features of X, as a sample of its rows suggests them, in float64.

A relation has a coefficient for each term: the features `used`, less a shift; then the intercept.
"""

import numpy as np
from scipy.linalg import blas, lapack

from fitbench import Array

from . import kernel
from .loops import add_multiple, dot, inner
from .substitution import solve_backward, solve_forward

_NOISE = 1e-9  # a coefficient between terms of the same length


def sample_terms(X: Array, rows: Array, used: Array, intercept: bool) -> tuple[Array, Array]:
    """(terms, rows), and the shift: each feature's smallest value, which is never an outlier."""
    terms, shift = np.empty((1 + len(used), len(rows))), np.empty(len(used))
    _sample(terms, shift, X, rows, used, intercept)
    return terms, shift


def relations_in(terms: Array, intercept: bool, unexplained: float) -> tuple[Array, Array]:
    """The terms that the others explain but for this share, and a relation for each."""
    n = len(terms) - (not intercept)
    unit, scales = np.empty((n, terms.shape[1])), np.empty(n)
    _normalise(unit, scales, terms)
    upper, order, rank, _ = lapack.dpstrf(blas.dsyrk(1, unit.T, trans=1), unexplained, 0, 1)
    order -= 1
    relations, spare = np.zeros((n - rank, len(terms))), np.empty(2 * rank + terms.shape[1])
    _explain(relations, spare, upper.T, order, unit, scales)
    return order[rank:], relations


def remainders(X: Array, used: Array, shift: Array, relations: Array) -> Array:
    """(rows, relations): what each leaves of each row. These have no term for the intercept."""
    out = np.empty((len(X), len(relations)))
    _combine(out, np.empty(len(used)), X, used, shift, relations)
    return out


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
def _normalise(out: Array, scales: Array, terms: Array) -> None:
    """A term whose squares are out of range passes for a constant."""
    for j in range(len(out)):
        scale = 1 / np.sqrt(dot(terms[j], terms[j]))
        scales[j], scale = (scale, scale) if 0 < scale < np.inf else (1.0, 0.0)
        for i in range(out.shape[1]):
            out[j, i] = terms[j, i] * scale


@kernel
def _explain(
    out: Array, spare: Array, lower: Array, order: Array, unit: Array, scales: Array
) -> None:
    """`lower` is the Cholesky factor of the `unit` terms in this `order`, up to their rank."""
    rank = len(order) - len(out)
    coef, pull, left = spare[:rank], spare[rank : 2 * rank], spare[2 * rank :]
    for k, term in enumerate(order[rank:]):
        for j in range(rank):
            coef[j] = -lower[rank + k, j]
        solve_backward(coef, lower)
        # The factor has squared the condition number, so what is left is explained once more.
        left.fill(0)
        add_multiple(left, 1.0, unit[term])
        for j in range(rank):
            add_multiple(left, coef[j], unit[order[j]])
        for j in range(rank):
            pull[j] = dot(unit[order[j]], left)
        solve_forward(pull, lower)
        solve_backward(pull, lower)
        out[k, term] = scales[term]
        for j in range(rank):
            if abs(coef[j] - pull[j]) >= _NOISE:
                out[k, order[j]] = (coef[j] - pull[j]) * scales[order[j]]


@kernel
def _combine(
    out: Array, terms: Array, X: Array, used: Array, shift: Array, relations: Array
) -> None:
    for i in range(len(X)):
        for j in range(len(used)):
            terms[j] = X[i, np.uintp(used[j])] - shift[j]
        for k in range(len(relations)):
            out[i, k] = dot(terms, relations[k])
