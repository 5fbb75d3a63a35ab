"""The Python port's own procedures, each with and without its slip. No backend uses these."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import fmin_cg, fmin_ncg

from ..problems.base import Array
from ..problems.logistic import LogisticProblem


def descend(problem: LogisticProblem, *, slip_a: bool) -> Array:
    """Descent with a step of 1. A class stops when its step is under 1e-3, or after 10,000."""
    problem = problem.astype(np.float32)  # only the products: the weights stay in float64
    theta = problem.start().reshape(problem.outputs, -1)
    moving = np.ones(problem.outputs, bool)
    for _ in range(10_000):
        step = problem.gradient(theta)
        if slip_a:  # the intercept was zeroed through a view, where a copy was meant
            theta[moving, 0] = 0
        theta[moving] -= step[moving]
        moving &= np.linalg.norm(step, axis=1) >= 1e-3
        if not moving.any():
            break
    return theta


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
    """fmin_cg on each class."""

    def solve(part: LogisticProblem) -> Array:
        cost = _cost(part, slip_b)
        return np.asarray(fmin_cg(cost, part.start(), part.gradient, maxiter=steps, disp=0))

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
