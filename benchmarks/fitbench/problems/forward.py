"""Prediction with a given network of one sigmoid hidden layer."""

from dataclasses import dataclass

import numpy as np

from .base import Array, Problem, affine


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
