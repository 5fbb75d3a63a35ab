"""The passes over a tall X, made a block of rows at a time so that X is never copied whole.

With A = [1, X - shift] and t = y - level, the unknowns v = (b, w) solve

    G·v = c,    G = AᵀA + λ·diag(0, 1, …, 1),    c = Aᵀt

Without an intercept, nothing is shifted and b is held at 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, get_blas_funcs

from fitbench import Array, LinearProblem

from .linear_cholesky import square
from .sizes import CACHE_ITEMS

NARROW = 24  # with fewer features, gemm beats syrk, and a cast to float32 costs what it saves
SHIFT_ROWS = 128
HARMLESS_OFFSET: dict[type, float] = {np.float32: 0.5, np.float64: 30.0}  # in standard deviations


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
        return np.append(v[0] + self.level - blas.ddot(self.shift, v[1:]), v[1:])


def shifted(problem: LinearProblem, dtype: type) -> Shifted:
    """Any shift is exact, as the intercept takes up the rest; so a sample's mean will do."""
    X = problem.X
    if not problem.intercept:
        return Shifted(problem, np.zeros(X.shape[1]), 0.0)
    stride = len(X) // SHIFT_ROWS + 1
    sample = X[::stride] - X[0]  # measured from one row, a constant column is exactly zero
    mean = sample.sum(axis=0) / len(sample)
    variance = np.einsum("ij,ij->j", sample, sample) / len(sample) - mean**2
    shift = X[0] + mean
    if (shift**2 <= HARMLESS_OFFSET[dtype] ** 2 * variance).all():
        shift[:] = 0  # which spares the subtraction
    return Shifted(problem, shift, problem.y[::stride].sum() / len(sample))


def normal_equations(data: Shifted, dtype: type) -> tuple[Array, Array, float]:
    """G (its upper triangle), c and ‖t‖². Each block's products run in `dtype`."""
    problem = data.problem
    rows, features = problem.X.shape
    syrk, gemm = get_blas_funcs(("syrk", "gemm"), dtype=dtype)
    size = min(rows, _block_rows(features, at_least=min(2 * features, 1024)))
    # Summing the blocks in float64 keeps the error from growing with the number of rows.
    squares, crossed = np.zeros((features, features), order="F"), np.zeros((features, 2))
    sides: Array = np.ones((size, 2), dtype, order="F")  # the columns 1 and t
    total = target_sum = 0.0
    for start, block in _shifted_blocks(data, size, dtype):
        target = problem.y[start : start + size] - data.level
        sides[: len(target), 1] = target
        squares += gemm(1, block.T, block.T, trans_b=1) if features < NARROW else syrk(1, block.T)
        crossed += gemm(1, block.T, sides[: len(target)])
        total += square(target)
        target_sum += target.sum()
    squares.flat[:: features + 1] += problem.l2
    gram = np.zeros((features + 1, features + 1), order="F")
    gram[0, 0], gram[0, 1:], gram[1:, 1:] = rows, crossed[:, 0] * problem.intercept, squares
    return gram, np.append(target_sum * problem.intercept, crossed[:, 1]), total


def residual_equations(data: Shifted, v: Array, *, fit_y: bool = True) -> tuple[Array, float]:
    """c - G·v and the summed objective at v, in float64. Without `fit_y`, as if t were 0."""
    problem, coef = data.problem, v[1:]
    size = _block_rows(len(coef), at_least=16)
    bias = v[0] + data.level * fit_y - blas.ddot(data.shift, coef)
    right, residual_sum, total = -problem.l2 * coef, 0.0, problem.l2 * square(coef)
    for start in range(0, len(problem.X), size):
        block = problem.X[start : start + size]
        blas.dasum(block.ravel())  # a sequential read fills the cache twice as fast as gemv would
        residual = problem.y[start : start + size] - bias if fit_y else np.full(len(block), -bias)
        residual = blas.dgemv(-1, block.T, coef, 1, residual, trans=1, overwrite_y=1)
        right = blas.dgemv(1, block.T, residual, 1, right, overwrite_y=1)
        residual_sum += residual.sum()
        total += square(residual)
    return np.append(residual_sum * problem.intercept, right - residual_sum * data.shift), total


def _block_rows(features: int, at_least: int) -> int:
    """Longer vectors would be split among threads, which costs more than it saves here."""
    return min(max(CACHE_ITEMS // (features + 2), at_least), 10_000)


def _shifted_blocks(data: Shifted, size: int, dtype: type) -> Iterator[tuple[int, Array]]:
    """Each block of X - shift with the index of its first row. Their buffer is reused."""
    X, is_shifted = data.problem.X, data.shift.any()
    buffer: Array = np.empty((size, X.shape[1]), dtype)
    # NumPy subtracts a whole tile much faster than it broadcasts a short row.
    tile = np.tile(data.shift, (size if is_shifted and buffer.size <= CACHE_ITEMS else 1, 1))
    for start in range(0, len(X), size):
        rows = X[start : start + size]
        block = buffer[: len(rows)]
        if is_shifted:
            np.subtract(rows, tile[: len(rows)], out=block)
        elif dtype is np.float32:
            block[:] = rows
        else:
            block = rows
        yield start, block
