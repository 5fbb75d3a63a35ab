"""The designs in floating point: X itself, and its dense and sparse copies in float32."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fitbench import Array

from .._kernels import kernel, sparse
from .._kernels.loops import dot
from .._kernels.products import padded, times, times_transpose, whole_vectors
from .._kernels.spikes import Spikes, find_sparse_spikes, find_spikes
from ..blocks import shifted_blocks
from ..sizes import CACHE_ITEMS
from .design import PROBES, ROW_ITEMS, SPARSE_COST, Design, unfold_offset
from .outlying import no_rows


class FloatDesign(Design):
    """Its products are as exact as their precision."""

    def subset(self, rows: Array) -> Self:
        return replace(self, matrix=self._take(rows), find_outliers=no_rows)

    def values_over(self, limits: Array) -> Spikes:
        m, shift = self.shape[0], self.columns.shift * (self.dtype == np.float64)
        terms = np.ones(m, self.dtype), shift.astype(self.dtype), limits.astype(self.dtype)
        return find_spikes(self.matrix, np.arange(m), *terms)

    def scores(self, weights: Array, out: Array | None = None) -> Array:
        coef, bias = self._scratch(len(weights)), np.empty(len(weights), self.dtype)
        out = np.empty((len(weights), self.shape[0]), self.dtype) if out is None else out
        _fold_offset(coef, bias, weights, self.columns.offset, self.columns.intercept)
        self._times_transpose(out, coef, bias)
        return out

    def pull_back(self, per_row: Array, classes: Array | None = None) -> Array:
        per_row = per_row if classes is None else per_row[: len(classes)]
        out, pull = np.empty((len(per_row), 1 + self.shape[1])), self._times(per_row)
        _unfold_offsets(out, pull, per_row, self.columns.offset, self.columns.intercept)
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


class DoubleDesign(FloatDesign):
    """X itself, which is shifted a block at a time."""

    dtype = np.dtype(np.float64)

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
class DenseDesign(FloatDesign):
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


class SparseDesign(FloatDesign):
    """X - shift in float32, as SciPy's csr_array."""

    def product_cost(self, outputs: int) -> float:
        return SPARSE_COST * outputs * self.matrix.nnz

    def gram_cost(self, rows: int, size: int) -> float:
        items = ROW_ITEMS + self.matrix.nnz / self.shape[0]
        return float(SPARSE_COST * (rows * items**2 / 2 + size**2 / 2))

    def values_over(self, limits: Array) -> Spikes:
        return find_sparse_spikes(self.matrix, limits)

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
def _unfold_offsets(
    out: Array, pull: Array, per_row: Array, offset: Array, intercept: bool
) -> None:
    for k in range(len(out)):
        unfold_offset(out[k], pull[k], per_row[k], offset, intercept)
