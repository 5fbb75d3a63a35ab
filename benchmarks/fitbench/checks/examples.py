"""The small problems that a backend is checked on."""

from typing import Any

import numpy as np

from ..problems.base import Array, Problem
from ..problems.catalog import pose
from ..problems.forward import ForwardProblem

_ROWS, _FEATURES = 60, 3


def examples(kind: str, tasks: tuple[str, ...]) -> dict[str, Problem]:
    """By description. All of one kind have the same shape of X, so stale state goes unnoticed
    by the backend itself. Intercepts are large and λ is not 1, so that mistakes show."""
    if kind == "linear":
        return {
            "λ = 0": example(kind, 0, l2=0.0),
            "λ = 5": example(kind, 0, l2=5.0, draw=1),
            "no intercept": example(kind, 0, l2=5.0, draw=2, intercept=False),
        }
    if kind == "logistic":
        return {
            "two classes, λ = 5": example(kind, 2, l2=5.0),
            "three classes, λ = 0.3": example(kind, 3, l2=0.3, draw=1),
            "no intercept": example(kind, 2, l2=5.0, draw=2, intercept=False),
        }
    if kind == "network":
        return {"three classes": example(kind, 3, l2=0.3), "two classes": example(kind, 2, l2=0.3)}
    if kind == "forward":
        return {"given weights": _forward(0), "other weights": _forward(1)}
    classes = {"regress": 0, "classify": 3}
    return {task: example(kind, classes[task]) for task in tasks or classes}


def example(model: str, n_classes: int, draw: int = 0, **settings: Any) -> Problem:
    rng = np.random.default_rng(draw)
    X = rng.normal(size=(_ROWS, _FEATURES))
    y: Array = X @ [1.5, -1.0, 0.5] + 3 + rng.normal(scale=0.7, size=_ROWS)
    if n_classes:  # of unequal sizes
        y = np.digitize(y, np.quantile(y, [0.2, 0.5][: n_classes - 1]))
    return pose(model, X, y, n_classes=n_classes, **settings)


def _forward(draw: int) -> ForwardProblem:
    rng = np.random.default_rng(draw)
    theta1, theta2 = rng.normal(size=(25, 1 + _FEATURES)), rng.normal(size=(3, 26))
    theta2 -= theta2.mean(axis=1, keepdims=True)  # so that no class always wins
    return ForwardProblem(**vars(example("other", 3, draw)), theta1=theta1, theta2=theta2)
