"""The centred design matrix A = [1, X - centre], and its two products.

With m rows, d features and k outputs, weights are (k, 1 + d) and scores are (k, m). Without an
intercept, the first column of A and the centre are zero. A is never formed: products are taken
with X - shift, which keeps its zeros, and the rest of the centre is folded into the intercept.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fitbench import Array

from .._kernels import step
from .._kernels.spikes import Spikes
from .outlying import Search

# Costs here and in the solvers count float32 multiply-adds at the speed of a matrix product.
READ_COST = 5  # of streaming one dense item from the cache
SPARSE_COST = 40  # of one stored item of a sparse matrix, for one output
ROW_ITEMS = 8  # a row of a sparse matrix costs as much as so many more items
PROBES = 4  # random directions in an estimate of leverage
_PAIRED_ROWS = 32
_UNEVEN = 1.3  # the mean square of C's eigenvalues, over their mean's square


@dataclass(frozen=True)
class Columns:
    """What is known of the features."""

    intercept: bool
    shift: Array  # (d,)
    offset: Array  # (d,): the mean of X - shift
    centre: Array  # (d,): their sum
    variance: Array  # (d,): the mean square about the centre
    hold: Array  # (d,): a further penalty, for constant columns alone, whose weights are zero
    spike_limits: Array  # (d,): a larger value of X - shift can decide its column's curvature
    peaks: Array  # (1 + d,): no value in that column of A is larger
    X: Array | None  # unless some of its columns have been swapped

    @cached_property
    def look_independent(self) -> bool:
        """Whether their correlation C is near the identity, by a few rows.

        The mean square of two rows' dot product is trace(C²), which is then trace(C)² / d.
        """
        if self.X is None:
            return False
        rows = self.X[:: 1 + len(self.X) // _PAIRED_ROWS] - self.centre
        rows /= np.sqrt(np.where(self.variance > 0, self.variance, 1))
        products, count = rows @ rows.T, len(rows)
        own = products.diagonal()
        squares = (np.vdot(products, products) - own @ own) / (count * (count - 1))
        return bool(rows.shape[1] * squares < _UNEVEN * (own.sum() / count) ** 2)


@dataclass(frozen=True)
class Design(ABC):
    matrix: Any
    columns: Columns
    find_outliers: Callable[[Search], Array]

    dtype: ClassVar[np.dtype] = np.dtype(np.float32)  # of the scores

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], len(self.columns.shift)

    @cached_property
    def outliers(self) -> Array:
        """The rows that no sample can stand for."""
        return self.find_outliers(self.values_over)

    def product_cost(self, outputs: int) -> float:
        return max(READ_COST, outputs) * self.matrix.size

    def gram_cost(self, rows: int, size: int) -> float:
        return rows * size * (size * self.matrix.itemsize / 8 + 40)

    def overwrite(self, features: Array, values: Array, scales: Array) -> Array:
        """Put values·scales in these columns. Returns the scales, which may have to be less."""
        self.matrix[:, features] = values * scales
        return scales

    @abstractmethod
    def values_over(self, limits: Array) -> Spikes:
        """Those of X - shift whose size is over the limit for their column."""

    @abstractmethod
    def subset(self, rows: Array) -> Self:
        """For a rough fit, which can ignore outliers."""

    @abstractmethod
    def scores(self, weights: Array, out: Array | None = None) -> Array:
        """weights·Aᵀ, (k, m). It may first round `weights` in place, to about four digits."""

    @abstractmethod
    def pull_back(self, per_row: Array, classes: Array | None = None) -> Array:
        """per_row·A, (k, 1 + d), to about three digits.

        With `classes`, the first rows are their residuals, and the error is in proportion to the
        change since they were last given.
        """


@step
def unfold_offset(out: Array, pull: Array, per_row: Array, offset: Array, intercept: bool) -> None:
    """out = per_row·A, from pull = per_row·(X - shift)."""
    total = 0.0
    for i in range(len(per_row)):
        total += per_row[i]
    out[0] = total * intercept
    for j in range(len(offset)):
        out[1 + j] = pull[j] - total * offset[j]
