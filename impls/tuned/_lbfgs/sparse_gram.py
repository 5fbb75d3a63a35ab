"""A sparse sample's Hessian, from its stored items alone.

They are summed in float64, as the offset is only taken off afterwards.
"""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .floats import SparseDesign
from .gram import set_to_diagonal
from .sampling import Sample


class SparseGram:
    """Like gram.py's `Float32Gram`."""

    def __init__(self, design: SparseDesign, features: Array, ridge: Array) -> None:
        self.matrix, self.ridge, self.intercept = design.matrix, ridge, design.columns.intercept
        self.offset, self.sums = design.columns.offset[features], np.empty((len(ridge),) * 2)
        self.places = np.full(design.shape[1], len(ridge))  # beyond the last, if it is left out
        self.places[features] = np.arange(len(features))
        self.row = np.empty(1 + design.shape[1], np.uintp), np.empty(1 + design.shape[1])

    def write(self, sample: Sample, out: Array) -> Array:
        X = self.matrix
        rows = sample.rows, sample.weights, X.data, X.indices, X.indptr
        _sum_sparse_rows(self.sums, *self.row, self.places, *rows)
        _centre(out, self.sums, self.offset, self.ridge, self.intercept)
        return out.diagonal().astype(np.float64)


@kernel
def _sum_sparse_rows(
    sums: Array,
    at: Array,
    row: Array,
    places: Array,
    rows: Array,
    weights: Array,
    values: Array,
    columns: Array,
    starts: Array,
) -> None:
    """The upper triangle of Σ weight·aaᵀ, where a is a row's features and a 1."""
    for j in range(len(sums)):
        sums[j, j:].fill(0)
    for number, i in enumerate(rows):
        count = np.uintp(0)
        for item in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            at[count], row[count] = places[np.uint32(columns[item])], values[item]
            count += np.uintp(at[count] < len(sums))
        at[count], row[count], stop = len(sums) - 1, 1, count + np.uintp(1)
        for a in range(stop):
            target, factor = sums[at[a]], weights[number] * row[a]
            for b in range(a, stop):
                target[at[b]] += factor * row[b]


@kernel
def _centre(out: Array, sums: Array, offset: Array, ridge: Array, intercept: bool) -> None:
    set_to_diagonal(out, ridge)
    last = len(offset)
    mass, levels = sums[last, last], sums[last, :last]  # which is spare, under the diagonal
    for j in range(last):
        levels[j] = sums[j, last] - mass * offset[j]
    for i in range(last):
        a, b, total = out[i, i:last], sums[i, i:], sums[i, last]
        less, level = offset[i:], levels[i:]
        for j in range(len(a)):
            a[j] += b[j] - total * less[j] - less[0] * level[j]
        out[i, last] = levels[i] * intercept
    out[last, last] += mass * intercept
