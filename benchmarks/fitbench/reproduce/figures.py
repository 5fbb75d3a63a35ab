"""Each published figure, and the computation that should give it."""

from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from ..backends.sources import find_backends
from ..errors import InputError
from ..inputs.loading import load
from ..problems.base import Array, Objective, Problem
from ..problems.catalog import pose
from ..problems.forward import ForwardProblem
from ..problems.network import default_l2, train
from . import slips


@dataclass(frozen=True)
class Figure:
    what: str
    published: str
    measured: str
    verdict: str  # match, MISMATCH, comparison or skipped


def matched(what: str, published: str, measured: ArrayLike, slack: float = 0.5) -> Figure:
    """Compare numbers to the digits that were published, give or take `slack` of the last."""
    expected = [text.removesuffix("%") for text in published.split(", ")]
    places = [len(text.partition(".")[2]) for text in expected]
    unit = "%" * published.endswith("%")
    values = np.atleast_1d(measured) * (100 if unit else 1)
    close = len(values) == len(expected) and all(
        abs(value - float(text)) <= slack * 10.0**-digits + 1e-12
        for value, text, digits in zip(values, expected, places, strict=True)
    )
    shown = ", ".join(f"{value:.{2 if unit else max(places)}f}{unit}" for value in values)
    return Figure(what, published, shown, "match" if close else "MISMATCH")


def compared(what: str, accuracy: float, published: str = "") -> Figure:
    return Figure(what, published, f"{accuracy:.2%}", "comparison")


def recompute(thetas: tuple[Array, Array] | None) -> list[Figure]:
    digits = load("digits")
    if thetas and (thetas[0].shape[1], len(thetas[1])) != (401, 10):
        raise InputError("the weights must be for the digits: 400 features and 10 classes")

    def posed(model: str, l2: float) -> Any:
        return pose(model, digits.X, digits.codes, n_classes=10, l2=l2)

    light = posed("logistic", 0.1)
    # The descents take thousands of steps, so they go on beside the rest.
    with threadpool_limits(1), ThreadPool(1) as pool:
        descents = pool.map_async(lambda slip: slips.descend(light, slip_a=slip), [True, False])
        before = [
            *cost_check(),
            *libraries(posed("logistic", 1), posed("network", default_l2(5000))),
        ]
        after = [*optimisers(light), forward_pass(light, thetas), *line()]
        return [*before, *descent(light, *descents.get()), *after]


def cost_check() -> Iterator[Figure]:
    X = np.arange(1, 16).reshape(5, 3, order="F") / 10
    problem = pose("logistic", X, np.array([1, 0, 1, 0, 1]), n_classes=2, l2=3.0)
    cost, gradient = problem.objective_and_gradient([-2, -1, 1, 2])
    yield matched("Cost check: cost", "2.534819", cost)
    yield matched("Cost check: gradient", "0.146561, -0.548558, 0.724722, 1.398003", gradient)


def libraries(logistic: Objective, network: Any) -> Iterator[Figure]:
    [newton_cg] = find_backends("sklearn-newton-cg")
    weights, name = newton_cg(logistic, tol=1e-8), "LogisticRegression, newton-cg, C = 1"
    yield matched(f"{name}, tol 1e-8", "94.46%", _accuracy(logistic, weights))
    # The source stopped at its own tolerance, which leaves the last digit open.
    yield matched(
        f"{name}: intercepts of labels 1 to 10",
        "-2.3837, -3.1830, -4.7975, -2.0136, 0.1755, -3.1486, -1.9039, -7.9872, -4.5725, -5.4057",
        logistic.unpack(weights)[1],
        slack=1.5,
    )
    yield compared(f"{name}, today's default tol", _accuracy(logistic, newton_cg(logistic)))
    mlp = train(network.mlp_classifier(), network)
    what = f"MLPClassifier, 26 units, adam ({mlp.n_iter_} epochs)"
    yield matched(what, "100.00%", mlp.score(network.X, network.y))


def descent(problem: Objective, slipped: Array, sound: Array) -> Iterator[Figure]:
    name = "Hand-written descent, λ = 0.1"
    yield matched(f"{name}, with slip A", "94.78%", _accuracy(problem, slipped))
    yield matched(
        f"{name}, with slip A: predictions of each label",
        "512, 489, 485, 503, 483, 501, 497, 510, 511, 509",
        np.bincount(problem.predict(slipped, problem.X), minlength=10),
    )
    yield compared(f"{name}, without it", _accuracy(problem, sound))


def optimisers(problem: Any) -> Iterator[Figure]:
    def newton(slip_a: bool, slip_b: bool) -> float:
        return _accuracy(problem, slips.newton_cg(problem, slip_a=slip_a, slip_b=slip_b))

    def conjugate(slip_b: bool, steps: int | None = None) -> float:
        return _accuracy(problem, slips.conjugate_gradients(problem, slip_b=slip_b, steps=steps))

    what = "Octave's fmincg, λ = 0.1, beside 50 steps of fmin_cg"
    yield compared(what, conjugate(False, 50), "94.9% to 95.0%")
    # "Only 90%" is a round figure: anything under 91% is what the port described.
    yield matched("fmin_ncg with slips A and B, as in the port", "90%", newton(True, True), slack=1)
    yield compared("fmin_ncg with slip B alone", newton(False, True))
    yield compared("fmin_ncg with neither slip", newton(False, False))
    yield compared("fmin_cg with slip B", conjugate(True))
    yield compared("fmin_cg without it", conjugate(False))


def forward_pass(digits: Problem, thetas: tuple[Array, Array] | None) -> Figure:
    what, published = "Forward pass with the course's weights", "97.52%"
    if thetas is None:
        return Figure(what, published, "needs --weights ex3weights.mat", "skipped")
    problem = ForwardProblem(
        X=digits.X, y=digits.y, n_classes=10, theta1=thetas[0], theta2=thetas[1]
    )
    [textbook] = find_backends("numpy")
    return matched(what, published, problem.score(textbook(problem)))


def line() -> Iterator[Figure]:
    data = load("line")
    problem, rows = pose("linear", data.X, data.y, intercept=False), len(data.y)
    path = [np.array([0.1])]
    for _ in range(4):  # the tutorial sums the squared error, where we take its mean
        path.append(path[-1] - 0.1 * rows * problem.gradient(path[-1]))
    costs = [rows * problem.objective(w) for w in path]
    yield matched("Line: w at each step", "0.1000, 1.5277, 1.8505, 1.9234, 1.9399", np.ravel(path))
    yield matched("Line: cost at each step", "13.6197, 1.1239, 0.4853, 0.4527, 0.4510", costs)


def _accuracy(problem: Objective, weights: Array) -> float:
    return problem.score(problem.predict(weights, problem.X))
