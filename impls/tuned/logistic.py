"""The `tuned` backend for one-vs-all logistic regression."""

import numpy as np
from scipy.special import expit

from fitbench import Array, LogisticProblem, backend


@backend("tuned", models=["logistic"], effort=None)
def tuned_logistic(problem: LogisticProblem, *, tol: float = 1e-6) -> Array:
    """Damped Newton steps on centred features."""
    centre = problem.X.mean(axis=0) * problem.intercept
    A = np.column_stack([np.full(len(problem.X), float(problem.intercept)), problem.X - centre])
    ridge = np.r_[0.0, np.full(len(centre), problem.l2)]
    W = np.array([_newton(A, signs, ridge, tol) for signs in problem.signs])
    return problem.pack(W[:, 1:], W[:, 0] - W[:, 1:] @ centre)


def _newton(A: Array, signs: Array, ridge: Array, tol: float) -> Array:
    def loss(w: Array) -> float:
        return np.logaddexp(0, -signs * (A @ w)).sum() + ridge @ w**2 / 2

    w = np.zeros(A.shape[1])
    for _ in range(100):
        miss = expit(-signs * (A @ w))
        gradient = ridge * w - (signs * miss) @ A
        hessian = (A.T * (miss * (1 - miss))) @ A + np.diag(ridge)
        scale = np.sqrt(hessian.diagonal()) + 1e-100
        step = np.linalg.lstsq(hessian / scale / scale[:, None], gradient / scale)[0] / scale
        before = loss(w)
        if gradient @ step <= tol * max(before, 1e-9) / 10:
            break
        while loss(w - step) > before:
            step /= 2
        w = w - step
    return w
