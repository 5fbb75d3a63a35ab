"""Least squares: minimise ‖X·w + b - y‖² + λ‖w‖², with X of shape (m, n).

The cheap methods square the condition number, so each bounds its own error, and returns None
where it cannot vouch for its answer. The next one then takes over:

    small      QR
    very tall  conjugate gradients guided by a sample, on an int16 copy or X; then as for tall
    tall       normal equations in float32, then in float64, then QR
    wide       dual equations in float32, then in float64, then QR of Xᵀ

All products go through SciPy. NumPy has its own BLAS, and two thread pools that take turns
are slower than one thread.
"""

from collections.abc import Iterator

import numpy as np

from fitbench import Array, LinearProblem, backend

from .linear_costs import best_stride
from .linear_dual import solve_dual
from .linear_gram import solve_normal, suits_float32
from .linear_qr import solve_qr, solve_wide_qr
from .linear_sampled import solve_sampled

SMALL = 30_000  # values in X; under this, QR is done before the other methods have started
SMALL_WIDE = 50  # likewise, in features, for wide X


@backend("tuned", models=["linear"], compiles=True)
def tuned_linear(problem: LinearProblem) -> Array:
    """The cheapest of sampled, normal and dual equations that is accurate here; else QR."""
    rows, features = problem.X.shape
    is_tall = rows > features
    if rows * features <= SMALL and (is_tall or features <= SMALL_WIDE):
        return solve_qr(problem) if is_tall or problem.l2 else solve_wide_qr(problem)
    with np.errstate(all="ignore"):  # an overflow fails the method's own check
        for weights in _tall_attempts(problem) if is_tall else _wide_attempts(problem):
            if weights is not None:
                return weights
    return solve_qr(problem) if is_tall else solve_wide_qr(problem)


def _tall_attempts(problem: LinearProblem) -> Iterator[Array | None]:
    if stride := best_stride(*problem.X.shape):
        yield solve_sampled(problem, stride)
    if suits_float32(problem):
        yield solve_normal(problem, np.float32)
    yield solve_normal(problem, np.float64)


def _wide_attempts(problem: LinearProblem) -> Iterator[Array | None]:
    if problem.X.size > SMALL:
        yield solve_dual(problem, np.float32)
    yield solve_dual(problem, np.float64)
