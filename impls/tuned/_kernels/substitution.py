"""Solves with a Cholesky factor L in float64, for kernels, which cannot call LAPACK."""

from fitbench import Array

from . import step
from .loops import add_multiple, dot


@step
def solve_forward(x: Array, L: Array) -> None:
    """x = L⁻¹·x, with as much of L as x is long."""
    for j in range(len(x)):
        x[j] = (x[j] - dot(x[:j], L[j])) * (1 / L[j, j])


@step
def solve_backward(x: Array, L: Array) -> None:
    """x = L⁻ᵀ·x, likewise."""
    for j in range(len(x) - 1, -1, -1):
        x[j] *= 1 / L[j, j]
        add_multiple(x[:j], -x[j], L[j])
