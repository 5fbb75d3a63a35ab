"""The objective that a backend has to reach, from a tight and checked solve.

These solvers favour certainty over speed, and share nothing with any backend.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cache import cached, digest
from .base import Array, Objective, squared_norm
from .linear import LinearProblem
from .logistic import LogisticProblem, log_loss
from .network import NetworkProblem, train

TARGET_GAP = 1e-6
_ROUNDING_GAP = 1e-9
_NEWTON_GAP = 1e-12
_LEAST_PIVOT = 1e-4
_METHOD_VERSION = 2  # part of the cache key
_SEPARABLE = (
    "There is no optimum: a class can be separated and λ = 0, so the weights grow without end. "
    "Set --l2 above 0."
)


@dataclass(frozen=True)
class Reference:
    objective: float  # NaN where there is no optimum; `note` then says why
    tolerance: float  # the largest gap that meets the target
    floor: float = 0.0  # keeps the relative gap meaningful when the optimum is 0
    note: str = ""

    def gap(self, objective: float) -> float:
        return (objective - self.objective) / max(self.objective, self.floor, 1e-300)


def reference(problem: Objective) -> Reference:
    """The problem's target, cached by its content."""
    key = [_METHOD_VERSION, problem.X, problem.y, problem.n_classes, float(problem.l2)]
    if isinstance(problem, NetworkProblem):
        from importlib.metadata import version

        key += [problem.seed, version("scikit-learn")]
    name = f"{problem.model}-reference-{digest(*key, problem.intercept)}"
    objective = float(cached(name, lambda: {"objective": np.array(_solve(problem))})["objective"])
    if isinstance(problem, NetworkProblem):
        return Reference(objective, _ROUNDING_GAP)
    if isinstance(problem, LinearProblem):
        floor = 1e-9 * np.var(problem.y) + 1e-18 * np.mean(problem.y**2)
        return Reference(objective, TARGET_GAP, float(floor))
    return Reference(objective, TARGET_GAP, note=_SEPARABLE if math.isnan(objective) else "")


def _solve(problem: Objective) -> float:
    if isinstance(problem, NetworkProblem):
        return problem.objective(problem.weights_of(train(problem.mlp_classifier(), problem)))
    basis, penalty = _orthonormal_basis(problem)
    if isinstance(problem, LogisticProblem):
        value, doubt = np.sum([_newton(basis, penalty, signs) for signs in problem.signs], axis=0)
        # Judged on the sum: rounding can stall a class whose loss is too small to matter.
        if doubt > _ROUNDING_GAP * value:
            raise ArithmeticError("the reference solve stalled, so no answer can be checked")
        return float(value) / len(basis)
    y = problem.y - problem.y.mean() if problem.intercept else problem.y
    # [basis; penalty] has orthonormal columns up to rounding, so this system is harmless.
    u = np.linalg.solve(basis.T @ basis + penalty.T @ penalty, basis.T @ y)
    return (squared_norm(y - basis @ u) + squared_norm(penalty @ u)) / len(y)


def _orthonormal_basis(problem: Objective) -> tuple[Array, Array]:
    """The same problem in coordinates u where it is perfectly conditioned.

    Returns B and P such that the scores are B·u, λ‖w‖² is ‖P·u‖², and BᵀB + PᵀP = I.
    Offsets, scales, and constant or repeated columns all drop out.
    """
    X, rows = problem.X, len(problem.X)
    if problem.intercept:
        X = X - X[0]  # makes constant columns exactly zero
        X -= X.mean(axis=0)
    if problem.l2 and X.shape[1] > rows:  # the optimum lies in the span of the rows
        X = np.transpose(np.linalg.qr(X.T, mode="r"))
    lengths = np.sqrt(np.einsum("ij,ij->j", X, X) + problem.l2)
    lengths[lengths == 0] = 1
    # A QR of each block of rows, then of the stacked factors, needs no second copy of X.
    block = max(4096, 4 * X.shape[1])
    factors: list[Any] = [np.linalg.qr(X[i : i + block], mode="r") for i in range(0, rows, block)]
    if problem.l2:
        factors.append(math.sqrt(problem.l2) * np.eye(X.shape[1]))
    triangle = np.linalg.qr(np.vstack(factors), mode="r") / lengths
    _, singular, directions = np.linalg.svd(triangle, full_matrices=False)
    kept = singular > 1e-13 * singular[0]
    to_weights = (directions[kept] / singular[kept, None] / lengths).T
    if not problem.intercept:
        return X @ to_weights, math.sqrt(problem.l2) * to_weights
    to_weights = np.hstack([np.zeros((len(to_weights), 1)), to_weights])
    basis = X @ to_weights
    basis[:, 0] = 1 / math.sqrt(rows)
    return basis, math.sqrt(problem.l2) * to_weights


def _newton(basis: Array, penalty: Array, signs: Array) -> tuple[float, float]:
    """One class's least Σ log-loss + ‖P·u‖² / 2, or NaN if it has none; and the last decrement."""
    scores, shrunk = np.zeros(len(basis)), np.zeros(len(penalty))  # B·u and P·u
    value, slope = log_loss(scores, signs)
    ridge, turned = penalty.T @ penalty, False
    for _ in range(500):
        if not penalty.any() and (scores * signs > 0).all():
            return math.nan, 0.0
        errors = slope()
        gradient, hessian = errors @ basis + shrunk @ penalty, _hessian(basis, ridge, errors)
        step = -np.linalg.solve(hessian, gradient)
        decrement = -gradient @ step  # near the optimum, twice the distance to it
        if decrement <= _NEWTON_GAP * value:
            break
        moved, pulled = basis @ step, penalty @ step
        for length in 0.5 ** np.arange(50):
            trial = scores + length * moved, shrunk + length * pulled
            loss, slope = log_loss(trial[0], signs)
            if (lower := loss + squared_norm(trial[1]) / 2) < value - 1e-4 * length * decrement:
                break
        else:
            break
        (scores, shrunk), value = trial, lower
        # As an outlier's curvature fades, the coordinates that it set stop suiting the other rows.
        # They are changed only once, as each change magnifies their rounding.
        if not turned and (turn := _better_coordinates(hessian)) is not None:
            basis, penalty = basis @ turn, penalty @ turn
            ridge, turned = penalty.T @ penalty, True
    return value, decrement


def _better_coordinates(hessian: Array) -> Array | None:
    """The change that makes an ill-conditioned Hessian nearly the identity; None if it is fine."""
    factor = np.linalg.cholesky(hessian + 1e-13 * hessian.trace() * np.eye(len(hessian)))
    pivots = factor.diagonal()
    return np.linalg.inv(factor).T if pivots.min() < _LEAST_PIVOT * pivots.max() else None


def _hessian(basis: Array, ridge: Array, errors: Array) -> Array:
    weights = np.abs(errors) * (1 - np.abs(errors))
    # Leaving out certain rows only shrinks the Hessian, which makes the stopping test stricter.
    uncertain = np.flatnonzero(weights > 1e-18 * weights.max())
    hessian = ridge.copy()
    for rows in np.array_split(uncertain, len(uncertain) // 4096 + 1):
        scaled = basis[rows] * np.sqrt(weights[rows, None])
        hessian += scaled.T @ scaled
    hessian[np.diag_indices_from(hessian)] += 1e-15 * np.trace(hessian) + 1e-300
    return hessian
