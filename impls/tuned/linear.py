"""Least squares: minimise ‖X·w + b - y‖² + λ‖w‖²."""

import numpy as np

from fitbench import Array, LinearProblem, backend


@backend("tuned", models=["linear"])
def tuned_linear(problem: LinearProblem) -> Array:
    """Least squares on centred, scaled columns."""
    X, y = problem.X, problem.y
    centre = X[0] + (X - X[0]).mean(axis=0) if problem.intercept else np.zeros(X.shape[1])
    level = y.mean() if problem.intercept else 0.0
    A = np.vstack([X - centre, np.sqrt(problem.l2) * np.eye(X.shape[1])])
    norms = np.linalg.norm(A, axis=0)
    norms[norms == 0] = 1
    coef = np.linalg.lstsq(A / norms, np.r_[y - level, np.zeros(X.shape[1])])[0] / norms
    return problem.pack(coef, level - centre @ coef)
