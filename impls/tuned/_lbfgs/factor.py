"""The Cholesky factor U of one sampled Hessian, over some features and, last, the intercept."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from fitbench import Array

from .._kernels import kernel
from .._kernels.products import DEPTH, add_gram, address, padded, staggered
from .._kernels.triangular import cholesky, solve_upper
from .._kernels.vectors import prefetch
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

    def parts(self) -> Iterator[tuple[Array, Array, Array, Array, Array, bool]]:
        """What `_gather` takes, for as many rows at a time as may be made dense."""
        design = self.design
        height = max(_BLOCK_ITEMS // design.shape[1], 2 * len(self.features))
        columns = self.features, design.columns.offset[self.features].astype(design.dtype), design.columns.intercept
        for start in range(0, len(self.rows), height):
            part = slice(start, start + height)
            yield *design.dense_rows(self.rows[part]), self.weights[part], *columns

    def blocks(self) -> Iterator[Array]:
        """B in float64."""
        for part in self.parts():
            block = np.empty((len(part[1]), 1 + len(self.features)))
            _gather(block, *part)
            yield block


def factorise(sample: Sample, ridge: Array, out: Array) -> bool:
    """Write U, by the cheapest arithmetic that is accurate enough, if any is."""
    single, n = out.dtype == np.float32, len(ridge)
    if single:
        out.fill(0)
        block = padded(DEPTH, staggered(n))
        for part in sample.parts():
            _add_hessian(out, block, *part)
        diagonal = out.reshape(-1)[:: out.shape[1] + 1]
        diagonal += ridge
        sizes = diagonal.copy()
        if cholesky(out) and _inflation(out, sizes) < _FLOAT32_GRAM:
            return True
    hessian = sum((block.T @ block for block in sample.blocks()), np.diag(ridge))
    try:
        out[:, :n], out[:, n:] = np.linalg.cholesky(hessian, upper=True), 0
    except np.linalg.LinAlgError:
        return False
    return _inflation(out, hessian.diagonal()) < (_FLOAT32_DATA if single else _FLOAT64_GRAM)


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


def _inflation(U: Array, diagonal: Array) -> float:
    """An estimate: for a standard normal z, the variances of U⁻¹·z are diag(H⁻¹)."""
    n = len(U)
    x, z = np.zeros((2, U.shape[1]), U.dtype)
    z[:n] = np.sin(np.arange(n, dtype=U.dtype) ** 2)
    solve_upper(U, x, z)
    return (np.maximum(x[:n] ** 2, U.diagonal() ** -2) * diagonal).max()


@kernel
def _gather(
    out: Array,
    matrix: Array,
    rows: Array,
    weights: Array,
    features: Array,
    offset: Array,
    intercept: bool,
) -> None:
    for at in range(len(rows)):
        row, scale = matrix[rows[at]], out.dtype.type(np.sqrt(weights[at]))
        for j in range(0, len(row), 16):
            prefetch(matrix, rows[min(at + 3, len(rows) - 1)], j)
        if not len(features) or len(features) > features[-1]:  # none is skipped
            for j in range(len(features)):
                out[at, j] = (row[j] - offset[j]) * scale
        else:
            for j in range(len(features)):
                out[at, j] = (row[np.uintp(features[j])] - offset[j]) * scale
        out[at, len(features)] = scale * intercept


@kernel
def _add_hessian(
    out: Array,
    block: Array,
    matrix: Array,
    rows: Array,
    weights: Array,
    features: Array,
    offset: Array,
    intercept: bool,
) -> None:
    for start in range(0, len(rows), len(block)):
        stop = min(start + len(block), len(rows))
        _gather(block, matrix, rows[start:stop], weights[start:stop], features, offset, intercept)
        add_gram(out, block[: stop - start], (address(block), 0))
