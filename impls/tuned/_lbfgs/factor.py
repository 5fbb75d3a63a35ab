"""The Cholesky factor U of one sampled Hessian, over some features and, last, the intercept."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from fitbench import Array

from .._kernels import kernel
from .._kernels.products import DEPTH, add_gram, address, padded, staggered, whole_vectors
from .._kernels.triangular import cholesky, solve_upper
from .._kernels.vectors import LANES, prefetch, scale_vector
from .design import Design

_BLOCK_ITEMS = 2**20
# The worst variance inflation, max(diag(H) ∘ diag(H⁻¹)), that each kind of arithmetic can bear.
_FLOAT32_GRAM, _FLOAT32_DATA, _FLOAT64_GRAM = 1e5, 1e7, 1e11
_RANK_TOLERANCE = 1e-12
_RIGID = 1e150


@dataclass(frozen=True)
class Sample:
    """Weighted rows B of the design, such that BᵀB stands for the loss's Hessian."""

    design: Design
    rows: Array
    weights: Array
    features: Array

    def parts(self) -> Iterator[tuple[Array, Array, Array]]:
        """A matrix, rows of it and their factors, for as many at a time as may be made dense."""
        height = max(_BLOCK_ITEMS // self.design.shape[1], 2 * len(self.features))
        for start in range(0, len(self.rows), height):
            part = slice(start, start + height)
            yield *self.design.dense_rows(self.rows[part]), np.sqrt(self.weights[part])

    def blocks(self) -> Iterator[Array]:
        """B in float64."""
        columns = self.design.columns
        for matrix, rows, factors in self.parts():
            block = np.full((len(rows), 1 + len(self.features)), float(columns.intercept))
            taken = matrix.take(rows, axis=0).take(self.features, axis=1)
            np.subtract(taken, columns.offset[self.features], out=block[:, :-1])
            yield np.multiply(block, factors[:, None], out=block)


class Workshop:
    """What the float32 Hessians of all classes share."""

    def __init__(self, design: Design, features: Array) -> None:
        self.block = padded(DEPTH, staggered(1 + len(features) + LANES))
        self.offset = padded(design.shape[1])
        self.offset[:] = design.columns.offset
        self.runs = np.empty((len(features) + 1, 2), np.uintp)
        self.runs = self.runs[: _find_runs(self.runs, features)]
        probe = np.sin(np.arange(whole_vectors(1 + len(features)), dtype=design.dtype) ** 2)
        self.probe = probe, np.empty_like(probe)


def factorise(sample: Sample, ridge: Array, out: Array, shop: Workshop) -> bool:
    """Write U, by the cheapest arithmetic that is accurate enough, if any is."""
    single, n = out.dtype == np.float32, len(ridge)
    if single:
        _start_hessian(out, ridge)
        for part in sample.parts():
            _add_hessian(out, shop.block, *part, shop.runs, shop.offset, sample.design.columns.intercept)
        sizes = out.diagonal().astype(np.float64)
        if cholesky(out) and _inflation(out, sizes, *shop.probe) < _FLOAT32_GRAM:
            return True
    hessian = sum((block.T @ block for block in sample.blocks()), np.diag(ridge))
    try:
        out[:, :n], out[:, n:] = np.linalg.cholesky(hessian, upper=True), 0
    except np.linalg.LinAlgError:
        return False
    return _inflation(out, hessian.diagonal().copy(), *shop.probe) < (_FLOAT32_DATA if single else _FLOAT64_GRAM)


def factor_of_any_rank(sample: Sample, ridge: Array) -> Array:
    """By QR, which does not square the condition number. Dependent columns get no step."""
    triangle = np.diag(np.sqrt(ridge))
    for block in sample.blocks():
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    lengths = np.linalg.norm(triangle, axis=0)
    _, singular, directions = np.linalg.svd(triangle / np.where(lengths > 0, lengths, 1))
    if len(dependent := directions[singular <= _RANK_TOLERANCE]):
        held = qr(dependent, mode="r", pivoting=True)[1][: len(dependent)]
        triangle[:, held] = 0
        triangle = np.linalg.qr(np.vstack([triangle, np.eye(len(ridge))[held]]), mode="r")
        triangle[held], triangle[held, held] = 0, _RIGID
    return triangle


@kernel
def _inflation(U: Array, diagonal: Array, z: Array, x: Array) -> float:
    """An estimate: for a standard normal z, the variances of U⁻¹·z are diag(H⁻¹)."""
    solve_upper(U, x, z)
    worst = 0.0
    for j in range(len(U)):
        worst = np.maximum(worst, max(float(x[j]) ** 2, 1 / float(U[j, j]) ** 2) * diagonal[j])
    return worst


@kernel
def _start_hessian(out: Array, ridge: Array) -> None:
    for i in range(len(out)):
        out[i].fill(0)
        out[i, i] = ridge[i]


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
def _add_hessian(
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
            soon = rows[min(start + at + 3, len(rows) - 1)]
            for run in range(len(runs)):  # each overwrites what the last one wrote past its end
                prefetch(matrix, soon, runs[run, 1])
                scale_vector(block[at], runs[run, 0], row, offset, runs[run, 1], factor)
            block[at, last : last + LANES].fill(0)
            block[at, last] = factor * intercept
        add_gram(out, block[:count], (address(block), 0))
