"""The null directions of the centred features, along which weights can move and change no score.

A constant column has one. So has a repeated column, and each full set of one-hot columns. Only
the penalty curves the objective along them, so a small one leaves H too flat to factorise. But
they can be made stiff in H, and the steps across them stay the same.
"""

import numpy as np
from scipy.linalg import blas, lapack

from fitbench import Array

from .linear_cholesky import factorise_independent
from .sizes import CACHE_ITEMS

_UNEXPLAINED = 1e-10  # of a column's squares, under which it may depend on the others
_NOISE = 1e-9  # a coefficient between columns of the same length
_ROUNDING = 1e-13  # of the sizes of a score's terms
_ROUNDS = 5


def null_directions(X: Array, intercept: bool) -> Array:
    """(r, d). A few rows suggest them. All rows must then agree, or they join those few.

    None are given if any is only nearly null, as that needs careful arithmetic in any case.
    """
    m, d = X.shape
    rows, used = np.arange(0, m, max(m // (3 * d // 2 + 16), 1)), np.arange(d)
    shift = X[rows[np.abs(X[rows]).argmin(axis=0)], used] * intercept  # which is never an outlier
    for _ in range(_ROUNDS):
        null = _null_of(sample := _terms(X[rows], used, shift, intercept))
        involved = null[:, :-1].any(axis=0)
        if not len(used := used[involved]):
            break
        null = null[:, np.append(involved, True)]
        # To take the shift away can leave a term that is smaller than its rounding.
        least = np.minimum(np.abs(sample[:, :-1][:, involved]).max(axis=0), np.abs(shift[used]))
        if not (against := _objectors(X, used, shift, intercept, null, least)):
            directions = np.zeros((len(null), d))
            directions[:, used] = null[:, :-1]
            return directions[directions.any(axis=1)]
        if involved.all() and np.isin(against, rows).all():
            break
        rows = np.union1d(rows, against)
    return np.zeros((0, d))


def stiffness(null: Array, diagonal: Array) -> Array:
    """What to add to a Hessian with this diagonal, which about doubles it along each direction."""
    squares = null**2 @ (1 / np.where(diagonal > 0, diagonal, 1))
    return np.asarray(null.T / squares @ null)


def remove_null(weights: Array, null: Array | None, l2: float) -> None:
    """Give the same scores with the least penalty, which a stiffened Hessian cannot find."""
    if null is not None and l2:
        weights[:, 1:] -= np.linalg.solve(null @ null.T, null @ weights[:, 1:].T).T @ null


def _terms(X: Array, used: Array, shift: Array, intercept: bool) -> Array:
    """These columns of X - shift, and last the intercept's; in Fortran's order."""
    terms = np.empty((1 + len(used), len(X)))
    np.subtract(X.T[used], shift[used, None], out=terms[:-1])
    terms[-1] = intercept
    return terms.T


def _null_of(sample: Array) -> Array:
    """One row for each column that the others explain."""
    n = sample.shape[1]
    if not (factor := factorise_independent(blas.dsyrk(1, sample, trans=1), _UNEXPLAINED)):
        return np.eye(n)
    explained = np.ones(n, bool)
    explained[factor.kept] = False
    null = 1.0 * (explained.nonzero()[0][:, None] == np.arange(n))
    if len(null):
        unit = sample / factor.lengths
        for _ in range(2):  # the second corrects the first
            pull = blas.dgemm(1, unit, blas.dgemm(1, unit, null.T), trans_a=1)
            null[:, factor.kept] -= lapack.dpotrs(factor.upper, pull[factor.kept])[0].T
    return np.where(np.abs(null) < _NOISE, 0, null / factor.lengths)


def _objectors(
    X: Array, used: Array, shift: Array, intercept: bool, null: Array, least: Array
) -> list[int]:
    """For each direction and each block of rows, the first whose score it would change."""
    sizes, height, found = _ROUNDING * np.abs(null), max(CACHE_ITEMS // len(used), 16), []
    for start in range(0, len(X), height):
        terms = _terms(X[start : start + height], used, shift, intercept)
        limits = blas.dgemm(1, np.abs(terms), sizes.T) + sizes[:, :-1] @ least
        if not (agree := np.abs(blas.dgemm(1, terms, null.T)) <= limits).all():
            found += (start + agree.argmin(axis=0)[~agree.all(axis=0)]).tolist()
    return found
