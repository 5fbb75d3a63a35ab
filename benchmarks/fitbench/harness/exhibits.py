"""What the report shows besides numbers. Rows are saved only from built-in datasets.

Pictures are `{"shape": [count, height, width], "pixels": base64 of uint8}`, upright.

Comparison.exhibits:
    samples    pictures: ten of each class, class by class
    points     {"x": [...], "y": [...]} of a one-feature dataset whose true line is known
    true_line  [intercept, slope]
Case.exhibits:
    weights    pictures: one for each output of a logistic model; 128 is zero
    mistakes   pictures of misread rows, with "true" and "predicted" class codes
    line       the fitted [intercept, slope]
    steps      [intercept, slope] at the first checkpoints
"""

import base64
from typing import Any

import numpy as np

from ..inputs.dataset import Dataset
from ..problems.base import Array, Objective, Problem

_MOST_CLASSES = 100


def of_data(data: Dataset) -> dict[str, Any]:
    if data.true_line:
        points = {"x": data.X[:, 0].tolist(), "y": data.codes.tolist()}
        return {"points": points, "true_line": list(data.true_line)}
    if data.image_shape:
        rows = [np.flatnonzero(data.codes == code)[:10] for code in range(len(data.classes))]
        if all(len(of_class) == 10 for of_class in rows):
            return {"samples": _pictures(data, data.X[np.concatenate(rows)])}
    return {}


def of_weights(data: Dataset, problem: Problem, path: list[Array]) -> dict[str, Any]:
    """`path` is the checkpoints, and then the final weights."""
    if not isinstance(problem, Objective):
        return {}
    if data.true_line and problem.model == "linear":
        lines = [[bias.item(), coef.item()] for coef, bias in map(problem.unpack, path)]
        return {"line": lines[-1], "steps": lines[:-1][:6]}
    if data.image_shape and problem.model == "logistic":
        coef = problem.unpack(path[-1])[0]
        largest = np.abs(coef).max(axis=1, keepdims=True) + 1e-300
        return {"weights": _pictures(data, coef / largest, low=-1, high=1)}
    return {}


def of_mistakes(data: Dataset, problem: Problem, predicted: Array) -> dict[str, Any]:
    wrong = np.flatnonzero(predicted != problem.y)
    if not data.image_shape or not len(wrong):
        return {}
    shown = wrong[np.linspace(0, len(wrong) - 1, min(len(wrong), 20)).astype(int)]
    codes = {"true": problem.y[shown].tolist(), "predicted": predicted[shown].astype(int).tolist()}
    return {"mistakes": _pictures(data, problem.X[shown]) | codes}


def confusion(problem: Problem, predicted: Array) -> list[list[int]] | None:
    classes = problem.n_classes
    if not 0 < classes <= _MOST_CLASSES:
        return None
    known = (problem.y >= 0) & np.isin(predicted, np.arange(classes))
    cells = problem.y[known] * classes + predicted[known].astype(int)
    return list(np.bincount(cells, minlength=classes**2).reshape(classes, classes).tolist())


def _pictures(
    data: Dataset, rows: Array, low: float = 0, high: float | None = None
) -> dict[str, Any]:
    high = high or float(rows.max()) or 1
    pixels = np.rint(255 * np.clip((data.images(rows) - low) / (high - low), 0, 1)).astype(np.uint8)
    return {"shape": list(pixels.shape), "pixels": base64.b64encode(pixels.tobytes()).decode()}
