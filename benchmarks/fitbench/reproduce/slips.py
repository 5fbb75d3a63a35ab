"""The Python port's own procedures, each with and without its slip. No backend uses these."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import fmin_ncg, minimize

from ..problems.base import Array
from ..problems.logistic import LogisticProblem

_BLOCK_ROWS = 200


def descend(problem: LogisticProblem, *, slip_a: bool) -> Array:
    """Descent with a step of 1. A class stops when its step is under 1e-3, or after 10,000."""
    rows, theta = len(problem.X), problem.start().reshape(problem.outputs, -1)
    A = np.insert(problem.X.astype(np.float32), 0, 1, axis=1)  # the weights stay in float64
    moving, signs = np.arange(problem.outputs), problem.signs.T.astype(np.float32, order="C")
    for _ in range(10_000):
        step = _loss_gradient(A, signs, theta[moving]) / rows
        step[:, 1:] += problem.l2 / rows * theta[moving, 1:]
        if slip_a:  # the intercept was zeroed through a view, where a copy was meant
            theta[moving, 0] = 0
        theta[moving] -= step
        if not (going := np.linalg.norm(step, axis=1) >= 1e-3).any():
            break
        moving, signs = moving[going], signs.compress(going, axis=1)
    return theta


def _loss_gradient(A: Array, signs: Array, theta: Array) -> Array:
    """In blocks that stay in the cache: over twice as fast as the problem's own gradient."""
    halves, total = (theta.T / 2).astype(np.float32, order="C"), np.zeros(theta.shape)
    for start in range(0, len(A), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        total += (np.tanh(A[rows] @ halves) - signs[rows]).T @ A[rows]
    return total / 2  # sigmoid(z) - y = (tanh(z / 2) - sign) / 2


def newton_cg(problem: LogisticProblem, *, slip_a: bool, slip_b: bool) -> Array:
    """fmin_ncg on each class."""

    def solve(part: LogisticProblem) -> Array:
        def product(w: Array, v: Array) -> Array:
            # SciPy 1.0 handed the gradient its own array, so slip A reset the iterate's intercept.
            # Today only the Hessian product gets that array, at the same point of each step.
            if slip_a:
                w[0] = 0
            return part.hessian_product(w, v)

        cost = _cost(part, slip_b)
        return np.asarray(fmin_ncg(cost, part.start(), part.gradient, fhess_p=product, disp=0))

    return _quietly(problem, solve)


def conjugate_gradients(
    problem: LogisticProblem, *, slip_b: bool, steps: int | None = None
) -> Array:
    """fmin_cg's method on each class."""

    def solve(part: LogisticProblem) -> Array:
        right = part.objective_and_gradient, True  # together, they take fewer products
        cost, jac = (_cost(part, slip_b), part.gradient) if slip_b else right
        options = {"maxiter": steps}
        return np.asarray(minimize(cost, part.start(), method="CG", jac=jac, options=options).x)

    return _quietly(problem, solve)


def _cost(problem: LogisticProblem, slip_b: bool) -> Callable[[Array], float]:
    def slipped(w: Array) -> float:
        # On booleans, old NumPy read -y as 1 - y. So -y·log(h) - (1 - y)·log(1 - h) became
        # (1 - y)·(log(h) - log(1 - h)), which is (1 - y) times the score.
        scores = problem.decision(w, problem.X)[0]
        return float((1 - problem.y) @ scores + problem.l2 * w[1:] @ w[1:] / 2) / len(scores)

    return slipped if slip_b else problem.objective


def _quietly(problem: LogisticProblem, solve: Callable[[LogisticProblem], Array]) -> Array:
    with warnings.catch_warnings(action="ignore"):  # "precision loss" is the expected symptom
        return problem.each_class(solve)
