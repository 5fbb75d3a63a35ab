"""The forward pass: labels = argmax(sigmoid(X·W₁ᵀ + b₁)·W₂ᵀ + b₂)."""

from scipy.special import expit

from fitbench import Array, ForwardProblem, backend


@backend("tuned", models=["forward"])
def tuned_forward(problem: ForwardProblem) -> Array:
    """The forward pass without a copy of X or an output sigmoid."""
    theta1, theta2 = problem.theta1, problem.theta2
    hidden = expit(theta1[:, 1:] @ problem.X.T + theta1[:, :1])
    return (theta2[:, 1:] @ hidden + theta2[:, :1]).argmax(axis=0)
