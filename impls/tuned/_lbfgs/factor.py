"""The Cholesky factor U of a sampled Hessian, over some features and, last, the intercept."""

import numpy as np
from scipy.linalg import qr

from fitbench import Array

from .._kernels.products import whole_vectors
from .._kernels.triangular import cholesky, inflation
from ..logistic_null import NullSpace, stiffeners
from .design import Design
from .floats import SparseDesign
from .gram import Float32Gram, RoundedGram
from .rounded import RoundedDesign
from .sampling import Sample, normals
from .sparse_gram import SparseGram

# The worst inflation that each kind of arithmetic can bear: ‖H⁻¹‖, for H with a diagonal of ones.
_FLOAT32_GRAM, _FLOAT32_DATA, _FLOAT64_GRAM = 1e5, 1e7, 1e11
_HARMLESS = 1e3  # an estimate of it that is not made again
_RANK_TOLERANCE = 1e-12
_SUSPECT = 0.05, 1e-3  # a feature's share of a flat direction, beside the largest
_RIGID = 1e150  # on U's diagonal, it holds a weight still


class Factoriser:
    """Takes each class's sample by the cheapest arithmetic that is accurate enough."""

    def __init__(self, design: Design, features: Array, ridge: Array, null: NullSpace) -> None:
        self.features, self.ridge, self.null, self.limit = features, ridge, null, _FLOAT64_GRAM
        self.gram: Float32Gram | SparseGram | None = None
        if isinstance(design, RoundedDesign):
            self.gram = RoundedGram(design, features, ridge)
        elif isinstance(design, SparseDesign):
            self.gram, self.limit = SparseGram(design, features, ridge), _FLOAT32_DATA
        elif design.dtype == np.float32:
            self.gram, self.limit = Float32Gram(design.columns, features, ridge), _FLOAT32_DATA
        noise = normals(whole_vectors(len(ridge))).astype(design.dtype)
        self.probe = noise, *np.empty((3, len(noise)), noise.dtype)

    def write(self, sample: Sample, out: Array) -> bool:
        """False if no arithmetic will do."""
        while self.gram:
            sizes = self._stiffen(out, self.gram.write(sample, out))
            sound = cholesky(out, sizes, 1 / _FLOAT32_GRAM)
            if inflation(out, sizes, _HARMLESS, *self.probe) < _FLOAT32_GRAM and sound:
                return True
            if not any(self.null.grow(suspects) for suspects in self._suspects(sizes)):
                break
        if isinstance(self.gram, RoundedGram):  # whose data is no finer than its arithmetic
            return False
        hessian = sum((block.T @ block for block in sample.blocks()), np.diag(self.ridge))
        sizes = self._stiffen(hessian, hessian.diagonal().copy())
        try:
            out[:, : len(out)], out[:, len(out) :] = np.linalg.cholesky(hessian, upper=True), 0
        except np.linalg.LinAlgError:
            return False
        return inflation(out, sizes, _HARMLESS, *self.probe) < self.limit

    def _suspects(self, sizes: Array) -> list[Array]:
        """The features in the flat direction that `inflation` has found: the chief, then all."""
        count = len(self.features)
        shares = np.abs(self.probe[1][:count]) * np.sqrt(sizes[:count])
        return [self.features[~(shares < least * shares.max(initial=0))] for least in _SUSPECT]

    def _stiffen(self, hessian: Array, sizes: Array) -> Array:
        """Along the null directions. `sizes` stand for its diagonal; returns the new ones."""
        if not len(null := self.null.directions):
            return sizes
        inside = ~np.delete(null, 1 + self.features, axis=1).any(axis=1)
        null = null[inside].take(np.append(1 + self.features, 0), axis=1)
        stiff = stiffeners(null, 1 / np.where(sizes > 0, sizes, 1))
        involved = stiff.any(axis=0)
        hessian[involved, : len(sizes)] += stiff.T[involved] @ stiff
        return np.asarray(sizes + np.vecdot(stiff.T, stiff.T))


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
