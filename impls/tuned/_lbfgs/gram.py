"""A sample's Hessian, BᵀB + diag(ridge), from rows that are gathered a block at a time."""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.casts import TOP
from .._kernels.gathers import pair_vectors, scale_vector
from .._kernels.loops import pair
from .._kernels.products import DEPTH, add_gram, address, padded, staggered
from .._kernels.vectors import LANES, prefetch
from .design import Columns
from .rounded import RoundedDesign
from .sampling import Sample

f32 = np.float32
_AHEAD_ROWS = 4
_INT16_ROUNDING = 0.01  # it errs as float32 would if the diagonal were this share of Σ peak²


class Float32Gram:
    """For any sample of the same features."""

    def __init__(self, columns: Columns, features: Array, ridge: Array) -> None:
        self.ridge, self.intercept = ridge, columns.intercept
        self.block = padded(DEPTH, staggered(len(ridge) + LANES))
        self.offset = padded(len(columns.offset))
        self.offset[:] = columns.offset
        runs = np.empty((len(features), 2), np.uintp)
        self.runs = runs[: _find_runs(runs, features)]

    def write(self, sample: Sample, out: Array) -> Array:
        """Only the upper triangle is right. Returns the sizes in proportion to which it errs."""
        set_to_diagonal(out, self.ridge)
        for part in sample.parts():
            _add_rows(out, self.block, *part, self.runs, self.offset, self.intercept)
        return out.diagonal().astype(np.float64)


class RoundedGram(Float32Gram):
    """The same in int16, to which each block of B is rounded."""

    def __init__(self, design: RoundedDesign, features: Array, ridge: Array) -> None:
        super().__init__(columns := design.columns, features, ridge)
        self.matrix, self.units, self.block = design.matrix, design.units, self.block.view(np.int32)
        # The intercept's column is scaled to this, which is also as large as any offset.
        self.level = f32(np.sqrt((columns.variance + columns.offset**2).max()))

    def write(self, sample: Sample, out: Array) -> Array:
        set_to_diagonal(out, self.ridge)
        rows = self.matrix, self.units, sample.rows, np.sqrt(sample.weights)
        rest = self.runs, self.offset, self.level, self.intercept
        sizes = np.full(len(out), _INT16_ROUNDING * _add_pairs(out, self.block, *rows, *rest))
        sizes[-1] = 0
        return np.maximum(sizes, out.diagonal())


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
def set_to_diagonal(out: Array, diagonal: Array) -> None:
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
        add_gram(out, block[:count], 1.0, (address(block), 0))


@kernel
def _add_pairs(
    out: Array,
    block: Array,
    matrix: Array,
    units: Array,
    rows: Array,
    factors: Array,
    runs: Array,
    offset: Array,
    level: float,
    intercept: bool,
) -> float:
    """Returns Σ peak², where no item in a row of B exceeds its peak."""
    last, total = len(out) - 1, 0.0
    for start in range(0, len(rows), 2 * len(block)):
        stop, squares = min(start + 2 * len(block), len(rows)), f32(1e-30)
        for i in range(start, stop):
            squares += (factors[i] * (f32(TOP) * units[rows[i]] + level)) ** 2
        scale = f32(TOP - 2 * DEPTH) / np.sqrt(squares)  # so that no column's sum overflows
        for at, i in enumerate(range(start, stop, 2)):
            j = min(i + 1, stop - 1)
            x, y, a, b = rows[i], rows[j], factors[i] * scale, factors[j] * scale * f32(j > i)
            soon = min(i + _AHEAD_ROWS, len(rows) - 1), min(j + _AHEAD_ROWS, len(rows) - 1)
            scales = a * units[x], -a, b * units[y], -b
            for run in range(len(runs)):
                prefetch(matrix, rows[soon[0]], runs[run, 1])
                prefetch(matrix, rows[soon[1]], runs[run, 1])
                pair_vectors(
                    block[at], runs[run, 0], matrix[x], matrix[y], offset, runs[run, 1], scales
                )
            block[at, last : last + LANES].fill(0)
            block[at, last] = pair(a * level, b * level) * intercept
        add_gram(out, block[: (stop - start + 1) // 2], 1 / scale**2, (address(block), 0))
        total += float(squares)
    if intercept:  # which has no penalty
        for i in range(len(out)):
            out[i, last] /= level
        out[last, last] /= level
    return total
