"""The centred design matrix A = [1, X - centre], and its two products.

With m rows, d features and k outputs, weights are (k, 1 + d) and scores are (k, m). Without an
intercept, the first column of A and the centre are zero. A is never formed: the centre is folded
into the intercept, so that X can be held as a plain cast, as a sparse matrix, or as it is.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from fitbench import Array

from .products import CACHE_ITEMS, aligned, aligned_empty, times, times_transpose

_SURVEY_ROWS = 128
# Costs here and in the solvers count float32 multiply-adds at the speed of a matrix product.
_READ_COST = 6  # of streaming one dense item from memory
_SPARSE_COST = 30  # of one stored item of a sparse matrix, for one output


@dataclass(frozen=True)
class Design:
    matrix: Any  # (m, d), dense or sparse: X less any part of the centre
    offset: Array  # (d,): the rest of the centre
    centre: Array  # (d,): near the column means
    variance: Array  # (d,): near the columns' mean square about the centre
    intercept: bool

    @classmethod
    def of(cls, X: Array, intercept: bool) -> Self:
        """A float64 design that shares the memory of X."""
        sample = _survey(X)
        centre = column_centre(sample) if intercept else np.zeros(X.shape[1])
        sample = sample - centre
        variance = np.einsum("ij,ij->j", sample, sample) / len(sample)
        return cls(X, centre, centre, variance, intercept)

    def to_float32(self, outputs: int) -> Self:
        """A copy in the form whose products are fastest."""
        X, offset = self.matrix, self.offset
        if (offset**2 > 100 * self.variance).any():  # the offset would use up float32's digits
            matrix, offset = _shifted_float32(X, offset), np.zeros_like(offset)
        else:
            matrix = _sparse_float32(X) if _is_sparse(X, outputs) else aligned(X, np.float32)
        # The survey's error couples the intercept to every weight. The copy mends it cheaply.
        mean = _spaced_mean(matrix) if self.intercept else offset
        centre, variance = self.centre + (mean - offset), self.variance + (mean - offset) ** 2
        return replace(self, matrix=matrix, offset=mean, centre=centre, variance=variance)

    def subset(self, rows: Array) -> Self:
        return replace(self, matrix=_take_rows(self.matrix, rows))

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    def product_cost(self, outputs: int) -> float:
        if isinstance(self.matrix, csr_array):
            return _SPARSE_COST * outputs * self.matrix.nnz
        return max(_READ_COST, outputs) * self.matrix.size

    def scores(self, weights: Array) -> Array:
        """weights·Aᵀ, (k, m)."""
        coef = weights[:, 1:].astype(self.dtype)
        if isinstance(self.matrix, csr_array):
            scores = np.array([self.matrix @ row for row in coef])
        else:
            scores = times_transpose(coef, self.matrix)
        if self.intercept:
            scores += (weights[:, :1] - coef @ self.offset[:, None]).astype(self.dtype)
        return scores

    def pull_back(self, per_row: Array) -> Array:
        """per_row·A, (k, 1 + d)."""
        total = per_row.sum(axis=1, keepdims=True) * self.intercept
        if isinstance(self.matrix, csr_array):
            pull = np.array([self._transposed @ row for row in per_row])
        else:
            pull = times(per_row, self.matrix)
        return np.concatenate([total, pull - total * self.offset], axis=1)

    @cached_property
    def _transposed(self) -> Any:
        return self.matrix.T

    def block(self, rows: Array, features: Array, dtype: DTypeLike) -> Array:
        """The given rows of A, with its first column and those of the given features."""
        taken = _take_rows(self.matrix, rows)
        if isinstance(taken, csr_array):
            taken = taken.toarray()
        if len(features) < taken.shape[1]:
            columns = np.concatenate([[0], features])  # the first is a place for the ones
            # "clip" is faster than checking the bounds.
            block = taken.take(columns, axis=1, mode="clip").astype(dtype, copy=False)
            block -= self.offset[columns].astype(self.dtype)
        else:
            block = np.empty((len(rows), 1 + len(features)), dtype)
            np.subtract(taken, self.offset.astype(self.dtype), out=block[:, 1:])
        block[:, 0] = self.intercept
        return block


def column_centre(X: Array) -> Array:
    """The column means; exact for a constant column, so that centring makes it zero."""
    return X[0] + np.full(len(X), 1 / len(X)) @ (X - X[0])


def lottery(count: int) -> Array:
    """Evenly spread tickets in [0, 1): rows with a ticket under p are a fair sample of share p.

    They are multiples of the golden ratio, which fall in step with no period in the data.
    """
    tickets = np.arange(count, dtype=np.uint32)
    tickets *= np.uint32(2654435769)
    return np.multiply(tickets, 2.0**-32, dtype=np.float32)


def _survey(X: Array) -> Array:
    """A few rows from all over X."""
    count = min(_SURVEY_ROWS, max(16, len(X) // 16))
    return X if len(X) <= count else X[(lottery(count) * len(X)).astype(np.intp)]


def _is_sparse(X: Array, outputs: int) -> bool:
    if X.size <= CACHE_ITEMS:
        return False
    return 2 * _SPARSE_COST * outputs * float(np.mean(_survey(X) != 0)) < _READ_COST + outputs


def _spaced_mean(X: Any) -> Array:
    """The column means of enough rows that all their errors together are small."""
    stride = len(X) // (50 * X.shape[1]) if isinstance(X, np.ndarray) else 1
    rows = X[::stride] if stride > 1 else X
    return (np.ones(rows.shape[0], X.dtype) @ rows).astype(np.float64) / rows.shape[0]


def _take_rows(X: Any, rows: Array) -> Any:
    # For short dense rows, `take` is several times as fast as indexing.
    return X[rows] if isinstance(X, csr_array) else X.take(rows, axis=0)


def _row_blocks(X: Array) -> list[slice]:
    height = max(1, CACHE_ITEMS // X.shape[1])
    return [slice(start, start + height) for start in range(0, len(X), height)]


def _shifted_float32(X: Array, shift: Array) -> Array:
    out, blocks = aligned_empty(X.shape, np.float32), _row_blocks(X)
    tiled = np.tile(shift, (len(X[blocks[0]]), 1))  # broadcasting along short rows is slow
    for rows in blocks:
        np.subtract(X[rows], tiled[: len(out[rows])], out=out[rows])
    return out


def _sparse_float32(X: Array) -> csr_array:
    """As csr_array(X, dtype=float32), several times faster: each block is read only once."""
    values, columns, counts = [], [], [np.zeros(1, np.intp)]
    for rows in _row_blocks(X):
        block = X[rows]
        found = np.flatnonzero(block != 0)
        row = found // X.shape[1]
        values.append(block.take(found).astype(np.float32))
        columns.append((found - row * X.shape[1]).astype(np.int32))
        counts.append(np.bincount(row, minlength=len(block)))
    starts = np.concatenate(counts).cumsum(dtype=np.int32 if X.size < 2**31 else np.int64)
    return csr_array((np.concatenate(values), np.concatenate(columns), starts), shape=X.shape)
