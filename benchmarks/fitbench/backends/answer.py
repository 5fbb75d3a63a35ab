"""Makes sense of what a backend returned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..problems.base import Array, Objective, Problem
from .interface import Fitted


class BadAnswer(Exception):
    """A backend returned something that cannot be scored."""


@dataclass(frozen=True)
class Answer:
    values: Array  # flat float64 weights; for `forward` and `other`, a prediction for each row
    predict: Callable[[Array], Any] | None = None
    count: int | None = None


def interpret(problem: Problem, result: Any) -> Answer:
    if isinstance(problem, Objective):
        fitted = result if isinstance(result, Fitted) else Fitted(result)
        weights = as_weights(problem, fitted.weights)
        predict = fitted.predict or (lambda X: problem.predict(weights, X))
        return Answer(weights, predict, fitted.count)
    if problem.task == "forward":
        return Answer(as_predictions(result, len(problem.X)))
    if not callable(getattr(result, "predict", None)):
        raise BadAnswer(f"returned {type(result).__name__}; expected an object with predict(X)")
    return Answer(as_predictions(result.predict(problem.X), len(problem.X)), result.predict)


def as_weights(problem: Objective, result: Any) -> Array:
    shapes: list[tuple[int, ...]] = [(problem.size,)]
    if len(problem.shapes) == 1:
        shapes.append((problem.outputs, problem.size // problem.outputs))
    layout = ", intercept first" if problem.intercept else ""
    expected = f"weights of shape {' or '.join(map(str, shapes))}{layout}"
    if problem.outputs == 1:
        shapes.append((problem.size, 1))
    return _as_array(result, shapes, f"{expected}; problem.pack(coef, intercept) builds them")


def as_predictions(result: Any, rows: int) -> Array:
    return _as_array(result, [(rows,), (rows, 1)], f"one prediction for each of {rows} rows")


def _as_array(result: Any, shapes: list[tuple[int, ...]], expected: str) -> Array:
    try:
        values = np.array(result, dtype=np.float64)  # a copy: the backend may reuse its buffer
    except (TypeError, ValueError):
        values = np.array(np.nan)
    if values.shape not in shapes:
        got = f"shape {values.shape}" if values.ndim else type(result).__name__
        raise BadAnswer(f"wrong shape: returned {got}; expected {expected}")
    return values.ravel()
