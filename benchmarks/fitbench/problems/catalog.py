"""Which models each task has, and how to pose one."""

from typing import Any

from .base import Array, Problem
from .linear import LinearProblem
from .logistic import LogisticProblem
from .network import NetworkProblem, default_l2

MODELS_OF = {
    "regress": ("linear", "other"),
    "classify": ("logistic", "network", "other"),
    "forward": ("network",),
}
PROBLEMS: dict[str, type[Problem]] = {
    "linear": LinearProblem,
    "logistic": LogisticProblem,
    "network": NetworkProblem,
    "other": Problem,
}


def kind_of(task: str, model: str) -> str:
    """The word by which a backend says that it serves this task and model."""
    return "forward" if task == "forward" else model


def l2_for(kind: str, rows: int, l2: float | None) -> float:
    """The λ in force: the one asked for, or else the model's default."""
    if kind in ("forward", "other"):
        return 0.0
    defaults = {"linear": 0.0, "logistic": 1.0, "network": default_l2(rows)}
    return defaults[kind] if l2 is None else float(l2)


def pose(model: str, X: Array, y: Array, *, intercept: bool = True, **settings: Any) -> Any:
    """The problem of fitting `model` to these rows, which it exposes read-only."""
    X = X.view()
    problem = PROBLEMS[model](X=X, y=y, intercept=intercept or model == "network", **settings)
    problem.X.flags.writeable = problem.y.flags.writeable = False
    return problem
