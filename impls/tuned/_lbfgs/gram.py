"""A sample's Hessian in float32, from rows that are gathered a block at a time."""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.products import DEPTH, add_gram, address, padded, staggered
from .._kernels.vectors import LANES, prefetch, scale_vector
from .design import Columns
from .sampling import Sample

_AHEAD_ROWS = 3


class Float32Gram:
    """BᵀB + diag(ridge), for any sample of the same features."""

    def __init__(self, columns: Columns, features: Array, ridge: Array) -> None:
        self.ridge, self.intercept = ridge, columns.intercept
        self.block = padded(DEPTH, staggered(len(ridge) + LANES))
        self.offset = padded(len(columns.offset))
        self.offset[:] = columns.offset
        runs = np.empty((len(features), 2), np.uintp)
        self.runs = runs[: _find_runs(runs, features)]

    def write(self, sample: Sample, out: Array) -> None:
        """Only the upper triangle of `out` is right."""
        _set_to_diagonal(out, self.ridge)
        for part in sample.parts():
            _add_rows(out, self.block, *part, self.runs, self.offset, self.intercept)


@kernel
def _find_runs(runs: Array, features: Array) -> int:
    """Cut `features` into runs of neighbours that fit a vector: their places, and their starts."""
    count = place = 0
    for at, feature in enumerate(features):
        if not at or at - place == LANES or feature != features[at - 1] + 1:
            runs[count, 0], runs[count, 1] = at, feature
            count, place = count + 1, at
    return count


@kernel
def _set_to_diagonal(out: Array, diagonal: Array) -> None:
    for i in range(len(out)):
        out[i].fill(0)
        out[i, i] = diagonal[i]


@kernel
def _add_rows(
    out: Array,
    block: Array,
    matrix: Array,
    rows: Array,
    factors: Array,
    runs: Array,
    offset: Array,
    intercept: bool,
) -> None:
    last = len(out) - 1
    for start in range(0, len(rows), len(block)):
        count = min(len(block), len(rows) - start)
        for at in range(count):
            row, factor = matrix[rows[start + at]], factors[start + at]
            soon = rows[min(start + at + _AHEAD_ROWS, len(rows) - 1)]
            for run in range(len(runs)):  # each overwrites what the last one wrote past its end
                prefetch(matrix, soon, runs[run, 1])
                scale_vector(block[at], runs[run, 0], row, offset, runs[run, 1], factor)
            block[at, last : last + LANES].fill(0)
            block[at, last] = factor * intercept
        add_gram(out, block[:count], (address(block), 0))
