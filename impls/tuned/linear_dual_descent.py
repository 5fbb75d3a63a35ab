"""Conjugate gradients on the dual equations of linear_dual.py, from a float32 copy of X.

A step reads the copy once, and forming K costs as much as a step for every dozen rows. So with
hundreds of rows, steps are quicker unless the rows are nearly dependent.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas

from fitbench import Array, LinearProblem

from .linear_cholesky import GAP, square

_ROWS_PER_STEP = 14
_COPY_STEPS = 5  # that cost as much as keeping the copy
_SURVEYED_PAIRS = 12  # of rows
_USUAL, _FINEST = 1e-8, 1e-12  # shares of the residual's squares; float32 can reach no less


def steps_worth_trying(X: Array) -> int:
    """As many as cost what K and its factor do; or 0, if a few rows say that more are needed.

    With n independent features, two rows' cosine is about 1 / √n, and a step leaves m / n of the
    residual's squares. Correlated features act like fewer.
    """
    m, n = X.shape
    worth = int(m / _ROWS_PER_STEP * (1 + m / (2 * n)))
    if worth <= 2 * _COPY_STEPS:
        return 0
    rows = X[:: m // (2 * _SURVEYED_PAIRS)][: 2 * _SURVEYED_PAIRS]
    products = blas.dsyrk(1, (rows[::2] - rows[1::2]).T, trans=1)  # differences have no offset
    own = products.diagonal()
    shrinkage = m * np.mean(products[np.triu_indices(len(own), 1)] ** 2) / own.mean() ** 2
    return worth if shrinkage ** (worth - _COPY_STEPS) < _USUAL else 0


@dataclass
class DualDescent:
    problem: LinearProblem
    blocks: list[Array]  # of columns; any shift of them is centred away
    steps: int  # that are left
    objective: float = 0.0  # the optimum's, or less

    def solve(self, right: Array) -> Array | None:
        """K⁻¹·right, as closely as the target needs; None if the steps run out."""
        size = np.float64(blas.dnrm2(right))
        residual = right / size  # which float32 might not hold
        solution, direction, squares = np.zeros(len(right)), residual.copy(), 1.0
        while self.steps and squares > 0:
            image, self.steps = self._times(direction), self.steps - 1
            length = np.divide(squares, blas.ddot(direction, image))
            solution += length * direction
            residual -= length * image
            previous, squares = squares, square(residual)
            reached = self.problem.l2 * blas.ddot(solution, right) * size
            self.objective = max(self.objective, reached)
            if squares <= max(GAP / 2 * self.objective / size / size, _FINEST):
                return solution * size
            direction = residual + squares / previous * direction
        return None

    def _times(self, vector: Array) -> Array:
        """K·vector, for a centred one."""
        single, total = vector.astype(np.float32), np.zeros(len(vector), np.float32)
        for block in self.blocks:
            total += blas.sgemv(1, block.T, blas.sgemv(1, block.T, single), trans=1)
        image = total + self.problem.l2 * vector
        return np.asarray(image - self.problem.intercept * image.sum() / len(image))
