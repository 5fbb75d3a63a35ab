"""The forward pass, with X of shape (m, n), W₁ (h, n) and W₂ (classes, h):

    labels = argmax(W₂·sigmoid(W₁·x + b₁) + b₂)

The output sigmoid keeps the order, so it is left out. Many rows are scored in float32, and those
whose lead is within the bound on its rounding are scored again in float64.
"""

import numpy as np
import scipy

from fitbench import Array, ForwardProblem, backend

FEW_PRODUCTS = 1_500_000  # m·n·h; under this, preparing for float32 costs more than it saves


@backend("tuned", models=["forward"], imports=["scipy.special"], compiles=True)
def tuned_forward(problem: ForwardProblem) -> Array:
    """Float32 in cache-sized blocks, with close calls checked in float64."""
    X, theta1, theta2 = problem.X, problem.theta1, problem.theta2
    if len(X) == 1:
        return _one_label(X[0], theta1, theta2)
    if len(X) * theta1.size < FEW_PRODUCTS:
        return _float64_labels(X, theta1, theta2)
    from ._kernels.layers import clear_labels

    doubtful = np.flatnonzero((labels := clear_labels(X, theta1, theta2)) < 0)
    for start in range(0, len(doubtful), 1024):
        rows = doubtful[start : start + 1024]
        labels[rows] = _float64_labels(X[rows], theta1, theta2)
    return labels


def _one_label(x: Array, theta1: Array, theta2: Array) -> Array:
    """Here the time goes on calls, not arithmetic; a leading 1 spares those that add the biases."""
    inputs, hidden = np.empty(len(x) + 1), np.empty(len(theta1) + 1)
    inputs[0] = hidden[0] = 1.0
    inputs[1:] = x
    scipy.special.expit(theta1.dot(inputs), hidden[1:])
    return theta2.dot(hidden).argmax(keepdims=True)


def _float64_labels(X: Array, theta1: Array, theta2: Array) -> Array:
    hidden = theta1[:, 1:] @ X.T
    hidden += theta1[:, :1]
    scores = theta2[:, 1:] @ scipy.special.expit(hidden, hidden)
    scores += theta2[:, :1]
    return scores.argmax(axis=0)
