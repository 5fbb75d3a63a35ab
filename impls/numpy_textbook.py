"""What a textbook does with NumPy alone."""

import numpy as np

from fitbench import Array, ForwardProblem, LinearProblem, backend


def with_ones(X: Array) -> Array:
    return np.hstack([np.ones((len(X), 1)), X])


def sigmoid(z: Array) -> Array:
    return 1 / (1 + np.exp(-z))


@backend("numpy", models=["forward"])
def forward(problem: ForwardProblem) -> Array:
    """The textbook forward pass."""
    with np.errstate(over="ignore"):
        hidden = sigmoid(with_ones(problem.X) @ problem.theta1.T)
        return sigmoid(with_ones(hidden) @ problem.theta2.T).argmax(axis=1)


@backend("lstsq", models=["linear"])
def lstsq(problem: LinearProblem) -> Array:
    """numpy.linalg.lstsq, with the penalty as extra rows."""
    A, b = with_ones(problem.X) if problem.intercept else problem.X, problem.y
    if problem.l2:
        penalty = np.sqrt(problem.l2) * np.eye(A.shape[1])[int(problem.intercept) :]
        A, b = np.vstack([A, penalty]), np.concatenate([b, np.zeros(len(penalty))])
    return np.linalg.lstsq(A, b)[0]
