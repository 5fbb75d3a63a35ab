"""The centred design matrix A = [1, X - centre], and its two products.

With m rows, d features and k outputs, weights are (k, 1 + d) and scores are (k, m). Without an
intercept, the first column of A and the centre are zero. A is never formed: products are taken
with X - shift, which keeps its zeros, and the rest of the centre is folded into the intercept.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fitbench import Array

from .._kernels import kernel, sparse
from .._kernels.products import padded, times, times_transpose, whole_vectors
from .._kernels.triangular import dot
from ..blocks import shifted_blocks
from ..sizes import CACHE_ITEMS

# Costs here and in the solvers count float32 multiply-adds at the speed of a matrix product.
READ_COST = 5  # of streaming one dense item from the cache
SPARSE_COST = 40  # of one stored item of a sparse matrix, for one output
PROBES = 4  # random directions in an estimate of leverage


@dataclass(frozen=True)
class Columns:
    """What is known of the features. Each array is (d,)."""

    intercept: bool
    shift: Array
    offset: Array  # the mean of X - shift
    variance: Array  # the mean square about the centre

    @cached_property
    def centre(self) -> Array:
        return self.shift + self.offset


@dataclass(frozen=True)
class Design(ABC):
    matrix: Any
    columns: Columns
    outliers: Array  # the rows that no sample can stand for

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], len(self.columns.shift)

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    def subset(self, rows: Array) -> Self:
        """For a rough fit, which can ignore outliers."""
        return replace(self, matrix=self._take(rows), outliers=self.outliers[:0])

    def product_cost(self, outputs: int) -> float:
        return max(READ_COST, outputs) * self.matrix.size

    def scores(self, weights: Array, out: Array | None = None) -> Array:
        """weights·Aᵀ, (k, m)."""
        coef, bias = self._scratch(len(weights)), np.empty(len(weights), self.dtype)
        out = np.empty((len(weights), self.shape[0]), self.dtype) if out is None else out
        _fold_offset(coef, bias, weights, self.columns.offset, self.columns.intercept)
        self._times_transpose(out, coef, bias)
        return out

    def pull_back(self, per_row: Array) -> Array:
        """per_row·A, (k, 1 + d)."""
        out, pull = np.empty((len(per_row), 1 + self.shape[1])), self._times(per_row)
        _unfold_offset(out, pull, per_row, self.columns.offset, self.columns.intercept)
        return out

    @abstractmethod
    def dense_rows(self, rows: Array) -> tuple[Array, Array]:
        """An array that holds these rows of X - shift, and where they are in it."""

    @abstractmethod
    def _times_transpose(self, out: Array, coef: Array, bias: Array) -> None:
        """out = coef·(X - shift)ᵀ + bias."""

    @abstractmethod
    def _times(self, per_row: Array) -> Array:
        """per_row·(X - shift)."""

    def _take(self, rows: Array) -> Any:
        return self.matrix[rows]

    def _scratch(self, outputs: int) -> Array:
        return np.empty((outputs, self.shape[1]), self.dtype)


class DoubleDesign(Design):
    """X itself, which is shifted a block at a time."""

    def dense_rows(self, rows: Array) -> tuple[Array, Array]:
        return self.matrix[rows] - self.columns.shift, np.arange(len(rows))

    def _times_transpose(self, out: Array, coef: Array, bias: Array) -> None:
        for rows, block in self._blocks():
            out[:, rows] = coef @ block.T + bias[:, None]

    def _times(self, per_row: Array) -> Array:
        return np.asarray(sum(per_row[:, rows] @ block for rows, block in self._blocks()))

    def _blocks(self) -> Iterator[tuple[slice, Array]]:
        height = max(CACHE_ITEMS // self.shape[1], 16)
        return shifted_blocks(self.matrix, self.columns.shift, height)


@dataclass(frozen=True)
class DenseDesign(Design):
    """X - shift in float32, from `padded`. Its rows may be filled up with zeros."""

    outputs: int

    def dense_rows(self, rows: Array) -> tuple[Array, Array]:
        return self.matrix, rows

    def _times_transpose(self, out: Array, coef: Array, bias: Array) -> None:
        times_transpose(out, coef, bias, self.matrix)

    def _times(self, per_row: Array) -> Array:
        out = self._scratch(len(per_row))
        times(out, per_row, self.matrix)
        return out

    def _take(self, rows: Array) -> Array:
        out = padded(len(rows), self.matrix.shape[1], zeroed=False)
        return self.matrix.take(rows, axis=0, out=out, mode="clip")  # "clip" needs no buffer

    def _scratch(self, outputs: int) -> Array:
        return self._spare[:outputs]

    @cached_property
    def _spare(self) -> Array:
        return padded(max(self.outputs, PROBES), whole_vectors(self.shape[1]), zeroed=False)


class SparseDesign(Design):
    """X - shift in float32, as SciPy's csr_array."""

    def product_cost(self, outputs: int) -> float:
        return SPARSE_COST * outputs * self.matrix.nnz

    def dense_rows(self, rows: Array) -> tuple[Array, Array]:
        return self.matrix[rows].toarray(out=padded(len(rows), self.shape[1])), np.arange(len(rows))

    def _times_transpose(self, out: Array, coef: Array, bias: Array) -> None:
        X = self.matrix
        sparse.times_transpose(out, coef, bias, X.data, X.indices, X.indptr)

    def _times(self, per_row: Array) -> Array:
        X, out = self.matrix, np.zeros((len(per_row), self.shape[1]), np.float32)
        sparse.add_times(out, per_row, X.data, X.indices, X.indptr)
        return out


@kernel
def _fold_offset(coef: Array, bias: Array, weights: Array, offset: Array, intercept: bool) -> None:
    for k in range(len(weights)):
        for j in range(len(offset)):
            coef[k, j] = weights[k, 1 + j]
        coef[k, len(offset) :].fill(0)
        bias[k] = intercept * weights[k, 0] - dot(offset, coef[k])


@kernel
def _unfold_offset(out: Array, pull: Array, per_row: Array, offset: Array, intercept: bool) -> None:
    for k in range(len(out)):
        total = 0.0
        for i in range(per_row.shape[1]):
            total += per_row[k, i]
        out[k, 0] = total * intercept
        for j in range(len(offset)):
            out[k, 1 + j] = pull[k, j] - total * offset[j]
