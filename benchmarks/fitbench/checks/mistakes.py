"""Recognises the usual mistakes by their answers: each is the optimum of some other objective."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..problems.base import Array, Objective

ValueAndGradient = Callable[[Array], tuple[float, Array]]


def diagnose(problem: Objective, weights: Array) -> str | None:
    """What a backend that missed the target most likely did, and how to mend it."""
    start = problem.start()
    if np.array_equal(weights, start) or not weights.any():
        return (
            "does nothing: it returned the starting weights. Check that the loop runs, that you "
            "return its result, and that the gradient's sign is not flipped, which makes a line "
            "search give up at once"
        )
    with np.errstate(all="ignore"):
        # A wrong penalty can also end above the start, so the exact matches come first.
        advice = None if problem.model == "network" else _matching_mistake(problem, weights)
        if not advice and not problem.objective(weights) <= problem.objective(start):
            return _why_uphill(problem, weights)
    return advice


def _matching_mistake(problem: Objective, weights: Array) -> str | None:
    off = _distance(weights, _optimum(problem.objective_and_gradient, problem))
    distance, advice = min((_distance(weights, w), why) for w, why in _wrong_answers(problem))
    return advice if distance < min(0.02, off / 4) else None


def _why_uphill(problem: Objective, weights: Array) -> str:
    flipped = "the gradient's sign is flipped (step along -gradient)"
    if np.isfinite(weights).all() and np.abs(weights).max() < 1e6:
        return f"goes uphill: the objective ends higher than it began. Most likely {flipped}"
    return f"goes uphill until it diverges: either the step is too large, or {flipped}"


def _wrong_answers(problem: Objective) -> Iterator[tuple[Array, str]]:
    l2, rows = problem.l2, len(problem.X)
    penalties = {
        1 / (l2 or 1): "uses C for λ: scikit-learn's C is 1/λ, so pass C = 1 / problem.l2",
        0: "ignores the penalty: add problem.l2 times the weights to the summed gradient",
        l2 * rows: "makes the penalty m times too strong: divide it by the rows, like the loss",
        l2 * 2: "makes the penalty twice too strong: the gradient of λ‖w‖²/2 is λw",
        l2 / 2: "makes the penalty half as strong as it should be: check the factors of 2",
    }
    for wrong, advice in penalties.items():
        yield _optimum(replace(problem, l2=wrong).objective_and_gradient, problem), advice
    if not problem.intercept:
        return
    right = _optimum(problem.objective_and_gradient, problem).reshape(problem.outputs, -1)
    yield np.roll(right, -1, axis=1).ravel(), "puts the intercept last: it comes first in each row"
    yield right.T.ravel(), "lays the weights out feature by feature: each class has one row"
    yield -right.ravel(), "has the labels the wrong way round: class 1 is the positive one"
    ones = replace(problem, X=np.column_stack([np.ones(rows), problem.X]), intercept=False)
    yield (
        _optimum(ones.objective_and_gradient, problem),
        "penalises the intercept: leave it out of λ‖w‖² and of that term's gradient",
    )
    if problem.outputs > 1:
        yield (
            _optimum(_softmax_objective(problem), problem),
            "fits softmax for one-vs-all: fit each class against the rest, with its own sigmoid",
        )


def _softmax_objective(problem: Objective) -> ValueAndGradient:
    truth = np.eye(problem.outputs)[problem.y].T

    def evaluate(w: Array) -> tuple[float, Array]:
        coef, _ = problem.unpack(w)
        logs = log_softmax(problem.decision(w, problem.X), axis=0)
        errors = np.exp(logs) - truth
        value = problem.l2 * np.sum(coef**2) / 2 - np.sum(truth * logs)
        return value, problem.pack(errors @ problem.X + problem.l2 * coef, errors.sum(axis=1))

    return evaluate


def _optimum(objective: ValueAndGradient, problem: Objective) -> Array:
    return np.asarray(minimize(objective, problem.start(), jac=True, tol=1e-9).x)


def _distance(weights: Array, answer: Array) -> float:
    return float(np.linalg.norm(weights - answer) / np.linalg.norm(answer))
