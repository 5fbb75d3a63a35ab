"""A root T of one sampled Hessian's inverse: TᵀT = H⁻¹."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fitbench import Array

from .design import Design

_BLOCK_ITEMS = 2**20
_LAPACK_SIZE = 64
# The worst variance inflation, max(diag(H) ∘ diag(H⁻¹)), that each kind of arithmetic can bear.
_FLOAT32_GRAM, _FLOAT32_DATA, _FLOAT64_GRAM = 1e5, 1e7, 1e11
_RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Sample:
    """Weighted rows B of the design, such that BᵀB stands for the loss's Hessian."""

    design: Design
    rows: Array
    weights: Array
    features: Array

    def blocks(self, dtype: type) -> Iterator[Array]:
        height = max(_BLOCK_ITEMS // (1 + len(self.features)), 2 * len(self.features))
        for start in range(0, len(self.rows), height):
            block = self.design.block(self.rows[start : start + height], self.features, dtype)
            block *= np.sqrt(self.weights[start : start + height, None])
            yield block

    def hessian(self, ridge: Array, dtype: type) -> Array:
        hessian: Array = np.diag(ridge.astype(dtype))
        for block in self.blocks(dtype):
            hessian += block.T @ block
        return hessian


def invert_hessian(sample: Sample, ridge: Array, out: Array) -> bool:
    """Write T with TᵀT = H⁻¹, by the cheapest arithmetic that is accurate enough, if any is."""
    single = sample.design.dtype == np.float32
    attempts: list[tuple[type, float]] = [(np.float32, _FLOAT32_GRAM), (np.float64, _FLOAT32_DATA)]
    for dtype, limit in attempts if single else [(np.float64, _FLOAT64_GRAM)]:
        hessian = sample.hessian(ridge, dtype)
        root = np.zeros_like(hessian)
        if invert_cholesky(hessian, root):
            inflation = np.einsum("ij,ij->j", root, root) * hessian.diagonal()
            if inflation.max() < limit:
                out[:] = root
                return True
    return False


def invert_cholesky(matrix: Array, out: Array) -> bool:
    """Write L⁻¹ to the lower triangle of `out`, where L·Lᵀ = matrix. False if there is no L.

    Halving leaves the work to NumPy's products. SciPy's LAPACK has a thread pool of its own,
    which would fight NumPy's for the cores, so it only gets blocks too small to wake it.
    """
    if len(matrix) <= _LAPACK_SIZE:
        potrf, trtri = lapack.get_lapack_funcs(("potrf", "trtri"), (matrix,))
        factor, failed = potrf(matrix, lower=True)
        out[:] = trtri(factor, lower=True, overwrite_c=True)[0]
        return not failed
    half = len(matrix) // 2
    first, second = out[:half, :half], out[half:, half:]
    if not invert_cholesky(matrix[:half, :half], first):
        return False
    below = matrix[half:, :half] @ first.T
    if not invert_cholesky(matrix[half:, half:] - below @ below.T, second):
        return False
    out[half:, :half] = second @ (-below @ first)
    return True


def pseudo_inverse_root(sample: Sample, ridge: Array) -> Array:
    """By QR, which does not square the condition number. Dependent directions get no step."""
    triangle = np.diag(np.sqrt(ridge))
    for block in sample.blocks(np.float64):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    lengths = np.linalg.norm(triangle, axis=0)
    scale = np.where(lengths > 0, 1 / lengths, 0)
    _, singular, directions = np.linalg.svd(triangle * scale)
    return np.where(singular > _RANK_TOLERANCE, 1 / singular, 0)[:, None] * directions * scale
