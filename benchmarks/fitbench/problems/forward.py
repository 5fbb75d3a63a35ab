"""Prediction with a given network of one sigmoid hidden layer."""

from dataclasses import dataclass

import numpy as np

from ..cache import cached, digest
from .base import Array, Problem, affine
from .network import train


@dataclass(frozen=True, eq=False, kw_only=True)
class ForwardProblem(Problem):
    """A backend returns, for each row of `X`, the index of the largest output."""

    model = "network"

    theta1: Array  # (hidden, 1 + features), float64, C order, bias first
    theta2: Array  # (classes, 1 + hidden), likewise

    @property
    def task(self) -> str:
        return "forward"


def float64_labels(problem: ForwardProblem) -> Array:
    """The right answer. The output sigmoid is left out: it keeps the order, but saturates."""
    theta1, theta2 = problem.theta1, problem.theta2
    with np.errstate(over="ignore"):
        hidden = 1 / (1 + np.exp(-affine(problem.X, theta1[:, 1:], theta1[:, 0])))
    return affine(hidden.T, theta2[:, 1:], theta2[:, 0]).argmax(axis=0)


def default_weights(problem: Problem) -> tuple[Array, Array]:
    """Theta1 and Theta2 of a network of 25 sigmoid units, trained on these rows and cached."""

    def build() -> dict[str, Array]:
        from sklearn.neural_network import MLPClassifier

        model = MLPClassifier(hidden_layer_sizes=(25,), activation="logistic", random_state=0)
        train(model.set_params(learning_rate_init=0.01, max_iter=30), problem)
        layers = zip(model.intercepts_, model.coefs_, strict=True)
        theta1, theta2 = (np.column_stack([bias, coef.T]) for bias, coef in layers)
        if len(theta2) == 1:  # two classes share one output, which has to beat zero
            theta2 = np.vstack([np.zeros_like(theta2), theta2])
        return {"theta1": np.ascontiguousarray(theta1), "theta2": np.ascontiguousarray(theta2)}

    weights = cached(f"forward-weights-{digest(problem.X, problem.y)}", build)
    return weights["theta1"], weights["theta2"]
