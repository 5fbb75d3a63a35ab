"""The passes over a tall X, made a block of rows at a time so that X is never copied whole.

With A = [1, X - shift] and t = y - level, the unknowns v = (b, w) solve

    G·v = c,    G = AᵀA + λ·diag(0, 1, …, 1),    c = Aᵀt

Without an intercept, nothing is shifted and b is held at 0.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from fitbench import Array, LinearProblem

from .blocks import shifted_blocks
from .linear_cholesky import square
from .sizes import CACHE_ITEMS

NARROW = 24  # with fewer features, Numba pays only if X `is_long`
VERY_NARROW = 8  # with fewer still, float64 is as fast as float32
SHIFT_ROWS = 128
ROUNDED_FEATURES, ROUNDED_ITEMS = 48, 200_000  # with fewer, int16 costs more than it saves
# Equal terms round the same way, so a long sum errs by far more than one rounding.
ROUNDING: dict[type, float] = {np.float32: 2e-6, np.float64: 1e-13}
HARMLESS_OFFSET = 30  # in standard deviations, for float64


@dataclass(frozen=True)
class Shifted:
    """A problem moved to near its mean, so that offsets do not cancel in the products."""

    problem: LinearProblem
    shift: Array  # (n,)
    level: float

    def weights(self, v: Array) -> Array:
        """The flat weights of the problem as it was given."""
        if not self.problem.intercept:
            return v[1:]
        weights = v.copy()
        weights[0] += self.level - blas.ddot(self.shift, v[1:])
        return weights


def is_long(X: Array) -> bool:
    return len(X) * (X.shape[1] + 3) >= 200_000


def _is_short(X: Array) -> bool:
    """Whether its Gram matrix is made without Numba."""
    return X.shape[1] < NARROW and not is_long(X)


def shifted(problem: LinearProblem) -> Shifted:
    """Any shift is exact, as the intercept takes up the rest; so a sample's mean will do."""
    X = problem.X
    if not problem.intercept:
        return Shifted(problem, np.zeros(X.shape[1]), 0.0)
    stride = len(X) // SHIFT_ROWS + 1
    sample = X[::stride] - X[0]  # measured from one row, a constant column is exactly zero
    mean = sample.sum(axis=0) / len(sample)
    shift = X[0] + mean
    if _is_short(X):
        variance = np.einsum("ij,ij->j", sample, sample) / len(sample) - mean**2
        if (shift**2 <= HARMLESS_OFFSET**2 * variance).all():
            shift[:] = 0  # which spares NumPy the subtraction
    return Shifted(problem, shift, problem.y[::stride].sum() / len(sample))


class Equations(NamedTuple):
    gram: Array  # the upper triangle of G
    right: Array  # c
    total: float  # ‖t‖²
    rounding: float  # ε, the error of their entries where G is scaled to a unit diagonal
    variances: Array | None  # the most, of the errors in each column of [A, t], if from int16


def normal_equations(data: Shifted, dtype: type, stride: int = 1) -> Equations:
    """In float32, of every stride-th row and λ / stride; and from int16 where that is faster."""
    problem = data.problem
    products, rounding, units = (
        _single_gram(data, stride) if dtype is np.float32 else (_float64_gram(data), 0, None)
    )
    d = problem.X.shape[1]
    gram = np.zeros((1 + d, 1 + d), order="F")
    gram[0, 0], gram[1:, 1:] = products[d, d], products[:d, :d]
    gram[0, 1:] = products[:d, d] * problem.intercept
    gram.flat[d + 2 :: d + 2] += problem.l2 / stride
    if not gram.diagonal().all():
        _hold_constants(gram, data)
    right = _intercept_first(products[:-1, -1], problem)
    rounding, variances = math.hypot(ROUNDING[dtype], rounding), None
    if units is not None:
        variances = _intercept_first(units * units / 4, problem)
    return Equations(gram, right, products[-1, -1], rounding, variances)


def residual_equations(data: Shifted, v: Array, *, fit_y: bool = True) -> tuple[Array, float]:
    """c - G·v and the summed objective at v, in float64. Without `fit_y`, as if t were 0."""
    from ._kernels.exact_pass import pull_residuals

    problem, coef = data.problem, v[1:]
    bias, right = v[0] + data.level * fit_y, -problem.l2 * v
    rows = problem.X, data.shift, problem.y
    total, squares = pull_residuals(right[1:], *rows, (float(fit_y), 1.0), coef, bias, None)
    right[0] = total * problem.intercept
    return right, squares + problem.l2 * square(coef)


def _intercept_first(values: Array, problem: LinearProblem) -> Array:
    """From the order of B's columns, where it follows the d features."""
    out, d = values.copy(), problem.X.shape[1]
    out[0], out[1 : 1 + d] = values[d] * problem.intercept, values[:d]
    return out


def _hold_constants(gram: Array, data: Shifted) -> None:
    """At a weight of zero. A sample, or underflow, can make other columns look the same."""
    empty = np.flatnonzero(gram.diagonal()[1:] == 0)
    if all((data.problem.X[:, j] == data.shift[j]).all() for j in empty):
        gram[1 + empty, 1 + empty] = 1


def _single_gram(data: Shifted, stride: int) -> tuple[Array, float, Array | None]:
    """Like `_float64_gram`; the error beyond that of float32; and any units of int16."""
    from ._kernels.least_squares import float_gram
    from ._kernels.rounded_gram import rounded_gram
    from ._kernels.vectors import MULTIPLIES_PAIRS

    X, source = data.problem.X, (data.problem.y, data.shift, data.level, stride)
    if MULTIPLIES_PAIRS and X.shape[1] >= ROUNDED_FEATURES and X.size >= stride * ROUNDED_ITEMS:
        return rounded_gram(X, *source)
    return float_gram(X, *source, np.float32), 0.0, None


def _float64_gram(data: Shifted) -> Array:
    """BᵀB for B = [X - shift, 1, t], right in the upper triangle alone."""
    X, y = data.problem.X, data.problem.y
    if _is_short(X):
        return _short_gram(data)
    from ._kernels.least_squares import float_gram, narrow_gram

    if X.shape[1] < VERY_NARROW:
        return narrow_gram(X, y, data.shift, data.level)
    return float_gram(X, y, data.shift, data.level, 1, np.float64)


def _short_gram(data: Shifted) -> Array:
    """The same without Numba."""
    X, y = data.problem.X, data.problem.y
    rows, features = X.shape
    # Longer vectors would be split among threads, which costs more than it saves here.
    size = min(CACHE_ITEMS // (features + 2), 10_000, rows)
    squares, crossed = np.zeros((features, features), order="F"), np.zeros((features + 2, 2))
    sides = np.ones((size, 2), order="F")  # the columns 1 and t
    for part, block in shifted_blocks(X, data.shift, size):
        side = sides[: len(block)]
        side[:, 1] = y[part] - data.level
        squares += blas.dgemm(1, block.T, block.T, trans_b=1)
        crossed[:-2] += blas.dgemm(1, block.T, side)
        crossed[-2:] += blas.dgemm(1, side, side, trans_a=1)
    return np.hstack([np.vstack([squares, np.zeros((2, features))]), crossed])
