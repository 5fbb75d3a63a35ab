"""The Cholesky factor U of a sampled Hessian, over some features and, last, the intercept."""

import numpy as np
from scipy.linalg import qr

from fitbench import Array

from .._kernels import kernel
from .._kernels.products import whole_vectors
from .._kernels.triangular import cholesky, solve_upper
from .design import Design
from .gram import Float32Gram, RoundedGram
from .rounded import RoundedDesign
from .sampling import Sample, normals

# The worst variance inflation, max(diag(H) ∘ diag(H⁻¹)), that each kind of arithmetic can bear.
_FLOAT32_GRAM, _FLOAT32_DATA, _FLOAT64_GRAM = 1e5, 1e7, 1e11
_RANK_TOLERANCE = 1e-12
_RIGID = 1e150  # on U's diagonal, it holds a weight still


class Factoriser:
    """Takes each class's sample by the cheapest arithmetic that is accurate enough."""

    def __init__(self, design: Design, features: Array, ridge: Array) -> None:
        self.ridge, self.limit = ridge, _FLOAT64_GRAM
        self.gram: Float32Gram | None = None
        if isinstance(design, RoundedDesign):
            self.gram, self.limit = RoundedGram(design, features, ridge), 0
        elif design.dtype == np.float32:
            self.gram, self.limit = Float32Gram(design.columns, features, ridge), _FLOAT32_DATA
        noise = normals(whole_vectors(len(ridge))).astype(design.dtype)
        self.probe = noise, np.empty_like(noise)

    def write(self, sample: Sample, out: Array) -> bool:
        """False if no arithmetic will do."""
        if self.gram:
            sizes = self.gram.write(sample, out)
            if cholesky(out) and _inflation(out, sizes, *self.probe) < _FLOAT32_GRAM:
                return True
        if not self.limit:
            return False
        hessian = sum((block.T @ block for block in sample.blocks()), np.diag(self.ridge))
        try:
            out[:, : len(out)], out[:, len(out) :] = np.linalg.cholesky(hessian, upper=True), 0
        except np.linalg.LinAlgError:
            return False
        return _inflation(out, hessian.diagonal().copy(), *self.probe) < self.limit


def factor_of_any_rank(sample: Sample, ridge: Array) -> Array:
    """By QR, which does not square the condition number. Dependent columns get no step."""
    triangle = np.diag(np.sqrt(ridge))
    for block in sample.blocks():
        triangle = _triangle_of(triangle, block)
    lengths = np.linalg.norm(triangle, axis=0)
    _, singular, directions = np.linalg.svd(triangle / np.where(lengths > 0, lengths, 1))
    if len(dependent := directions[singular <= _RANK_TOLERANCE]):
        held = qr(dependent, mode="r", pivoting=True)[1][: len(dependent)]
        triangle[:, held] = 0
        triangle = _triangle_of(triangle, np.eye(len(ridge))[held])
        triangle[held], triangle[held, held] = 0, _RIGID
    return triangle


def _triangle_of(*blocks: Array) -> Array:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


@kernel
def _inflation(U: Array, diagonal: Array, z: Array, x: Array) -> float:
    """An estimate: for a standard normal z, the variances of U⁻¹·z are diag(H⁻¹)."""
    solve_upper(U, x, z)
    worst = 0.0
    for j in range(len(U)):
        worst = np.maximum(worst, max(float(x[j]) ** 2, 1 / float(U[j, j]) ** 2) * diagonal[j])
    return worst
