"""Hand-written gradient descent: the baseline that every course starts with."""

import numpy as np

from fitbench import Array, Objective, backend


@backend("gd", models=["linear", "logistic", "network"])
def gd(
    problem: Objective, *, tol: float = 1e-6, rate: float | None = None, max_iter: int = 100_000
) -> Array:
    """Full-batch gradient descent; back-propagation for the network."""
    step = safe_step(problem) if rate is None else rate
    w = problem.start()
    value, gradient = problem.objective_and_gradient(w)
    for _ in range(max_iter):
        problem.checkpoint(w)
        if not np.abs(gradient).max() > tol:  # also true of NaN
            break
        moved = w - step * gradient
        moved_value, moved_gradient = problem.objective_and_gradient(moved)
        # A network's curvature grows with its weights, so a step that was safe may stop being so.
        if rate is None and moved_value > 1.01 * value:
            step /= 2
        else:
            w, value, gradient = moved, moved_value, moved_gradient
    return w


def safe_step(problem: Objective) -> float:
    """1 / L, where L bounds the objective's curvature. Any step under 2 / L goes downhill."""
    loss_curvature = {"linear": 2.0, "logistic": 0.25, "network": 0.5}[problem.model]
    spread = top_eigenvalue(problem.X) + problem.intercept * len(problem.X)
    curvature = (loss_curvature * spread + 2 * problem.l2) / len(problem.X)
    return 1 / curvature if curvature else 1.0


def top_eigenvalue(X: Array) -> float:
    """The largest eigenvalue of XᵀX, by power iteration."""
    v: Array = np.random.default_rng(0).normal(size=(X.shape[1],))
    for _ in range(10):
        v = X.T @ (X @ (v / (np.linalg.norm(v) or 1)))
    return float(np.linalg.norm(v))
