"""What the normal and the dual equations share: a Cholesky solve, and when to trust it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import blas, get_blas_funcs, get_lapack_funcs, lapack

from fitbench import Array, LinearProblem

GAP = 8e-7  # the target is 1e-6; the rest is for rounding
MAX_CORRECTIONS = 8
_SMALL = 150  # rows of a matrix whose factor is no faster in float32


def meets_target(problem: LinearProblem, excess: float, objective: float) -> bool:
    """Whether the summed objective may lie `excess` above its least."""
    if excess <= GAP * objective:
        return bool(np.isfinite(excess))
    # An exact fit has an optimum of 0, so there the size of y sets a floor.
    if not excess <= GAP * 2e-9 * (squares := square(problem.y)):  # which spares the variance
        return False
    return bool(excess <= GAP * (1e-9 * len(problem.y) * problem.y.var() + 1e-18 * squares))


def square(vector: Array) -> float:
    return blas.ddot(vector, vector)


class Factor(Protocol):
    """Of a matrix G, whose columns have these `lengths`."""

    @property
    def lengths(self) -> Array: ...

    @property
    def inverse_norm(self) -> float:
        """An estimate of how much a solve can magnify an error in G, were its diagonal 1."""

    def solve(self, right: Array) -> Array: ...


@dataclass(frozen=True)
class Cholesky:
    """G[kept, kept] = D·UᵀU·D, with the diagonal D chosen to give UᵀU a diagonal of ones."""

    upper: Array  # U
    lengths: Array  # D, for every column of G
    kept: Array | slice

    def solve(self, right: Array) -> Array:
        """G⁻¹·right on the kept columns, and 0 on the others."""
        trsv = get_blas_funcs("trsv", dtype=self.upper.dtype)  # LAPACK's is slow for one vector
        solution, scaled = np.zeros(len(right)), (right / self.lengths)[self.kept]
        size = blas.dnrm2(scaled) or 1.0  # which float32 might not hold
        solution[self.kept] = trsv(self.upper, trsv(self.upper, scaled / size, trans=1))
        return solution * size / self.lengths

    @cached_property
    def inverse_norm(self) -> float:
        return np.reciprocal(get_lapack_funcs("pocon", dtype=self.upper.dtype)(self.upper, 1)[0])


def factorise(gram: Array, dtype: type) -> Cholesky | None:
    """The factor of a Gram matrix's upper triangle; None unless it is positive definite.

    dtype: the precision that would do, as the matrix is no more accurate.
    """
    dtype = dtype if len(gram) > _SMALL else np.float64
    unit, lengths = _unit_diagonal(gram, dtype)
    upper, failed = get_lapack_funcs("potrf", dtype=dtype)(unit, clean=0, overwrite_a=1)
    return (
        None if failed or not np.isfinite(lengths).all() else Cholesky(upper, lengths, slice(None))
    )


def factorise_independent(gram: Array, cutoff: float) -> Cholesky | None:
    """The same without the columns that the others explain, all but a share under `cutoff`."""
    unit, lengths = _unit_diagonal(gram, np.float64)
    upper, pivots, rank, _ = lapack.dpstrf(unit, cutoff, overwrite_a=1)
    if not rank or not np.isfinite(lengths).all():
        return None
    return Cholesky(np.asfortranarray(upper[:rank, :rank]), lengths, pivots[:rank] - 1)


def _unit_diagonal(gram: Array, dtype: type) -> tuple[Array, Array]:
    lengths = np.sqrt(gram.diagonal(), dtype=np.float64)
    lengths[lengths == 0] = 1
    unit: Array = np.empty_like(gram, dtype)
    np.multiply(gram, (1 / lengths).astype(gram.dtype), out=unit)
    unit *= (1 / lengths[:, None]).astype(dtype)
    return unit, lengths
