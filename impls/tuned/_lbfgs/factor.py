"""The Cholesky factor U of a sampled Hessian, over some features and, last, the intercept."""

import numpy as np
from scipy.linalg import qr

from fitbench import Array

from .._kernels import kernel
from .._kernels.products import whole_vectors
from .._kernels.triangular import cholesky, solve_lower, solve_upper
from ..logistic_null import stiffness
from .design import Design
from .gram import Float32Gram, RoundedGram
from .rounded import RoundedDesign
from .sampling import Sample, normals

# The worst inflation that each kind of arithmetic can bear: ‖H⁻¹‖, for H with a diagonal of ones.
_FLOAT32_GRAM, _FLOAT32_DATA, _FLOAT64_GRAM = 1e5, 1e7, 1e11
_RANK_TOLERANCE = 1e-12
_RIGID = 1e150  # on U's diagonal, it holds a weight still


class Factoriser:
    """Takes each class's sample by the cheapest arithmetic that is accurate enough."""

    def __init__(self, design: Design, features: Array, ridge: Array, null: Array | None) -> None:
        self.ridge, self.limit = ridge, _FLOAT64_GRAM
        self.null = None if null is None else _within(null, features)
        self.gram: Float32Gram | None = None
        if isinstance(design, RoundedDesign):
            self.gram = RoundedGram(design, features, ridge)
        elif design.dtype == np.float32:
            self.gram, self.limit = Float32Gram(design.columns, features, ridge), _FLOAT32_DATA
        noise = normals(whole_vectors(len(ridge))).astype(design.dtype)
        self.probe = noise, *np.empty((2, len(noise)), noise.dtype)

    def write(self, sample: Sample, out: Array) -> bool:
        """False if no arithmetic will do."""
        if self.gram:
            sizes = self._stiffen(out, self.gram.write(sample, out))
            if cholesky(out) and _inflation(out, sizes, *self.probe) < _FLOAT32_GRAM:
                return True
        if isinstance(self.gram, RoundedGram):  # whose data is no finer than its arithmetic
            return False
        hessian = sum((block.T @ block for block in sample.blocks()), np.diag(self.ridge))
        sizes = self._stiffen(hessian, hessian.diagonal().copy())
        try:
            out[:, : len(out)], out[:, len(out) :] = np.linalg.cholesky(hessian, upper=True), 0
        except np.linalg.LinAlgError:
            return False
        return _inflation(out, sizes, *self.probe) < self.limit

    def _stiffen(self, hessian: Array, sizes: Array) -> Array:
        """Along the null directions. `sizes` stand for its diagonal; returns the new ones."""
        if self.null is None:
            return sizes
        hessian[:, : len(sizes)] += (added := stiffness(self.null, sizes))
        return np.asarray(sizes + added.diagonal())


def _within(null: Array, features: Array) -> Array:
    """The directions that involve no other features, in the Hessian's order."""
    inside = null[~np.delete(null, features, axis=1).any(axis=1)]
    return np.column_stack([inside[:, features], np.zeros(len(inside))])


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
def _inflation(U: Array, sizes: Array, z: Array, x: Array, y: Array) -> float:
    """An estimate, by inverse iteration: U⁻¹·z leans toward the flattest direction."""
    solve_upper(U, x, z)
    before = after = 0.0
    for j in range(len(U)):
        before += float(x[j]) ** 2 * sizes[j]
    for j in range(len(U)):
        x[j] *= sizes[j] / np.sqrt(before)
    solve_lower(U, y, x)
    for j in range(len(U)):
        after += float(y[j]) ** 2
    return after
