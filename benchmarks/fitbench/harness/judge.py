"""Scores answers in float64, in the harness's own process and on its own copy of the data."""

import math
from dataclasses import dataclass

import numpy as np

from ..problems.base import Array, Objective, Problem
from ..problems.forward import ForwardProblem, float64_labels
from ..problems.reference import reference

_BLOWN_UP = 1e6  # times the starting objective


@dataclass(frozen=True)
class Verdict:
    status: str  # ok, short or diverged
    message: str = ""
    objective: float | None = None
    gap: float | None = None
    distance: float = math.inf  # see search.Attempt


class Judge:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.target: float | None = None
        self.tolerance: float | None = None
        if isinstance(problem, Objective):
            self._reference = reference(problem)
            self._at_start = problem.objective(problem.start())
            self.target, self.tolerance = (
                finite(self._reference.objective),
                self._reference.tolerance,
            )
        elif isinstance(problem, ForwardProblem):
            self._labels, self.tolerance = float64_labels(problem), 0.0

    def verdict(self, values: Array) -> Verdict:
        if not np.isfinite(values).all():
            return Verdict("diverged", "returned NaN or infinity; a smaller step may help")
        if isinstance(self.problem, Objective):
            return self._judge_weights(self.problem, values)
        if isinstance(self.problem, ForwardProblem):
            if wrong := np.count_nonzero(values != self._labels):
                message = f"{wrong} of {len(values)} labels differ from the float64 formula's"
                return Verdict("short", message, gap=wrong / len(values))
            return Verdict("ok", gap=0.0)
        return Verdict("ok")

    def _judge_weights(self, problem: Objective, weights: Array) -> Verdict:
        with np.errstate(all="ignore"):
            objective = problem.objective(weights)
        if not objective <= _BLOWN_UP * max(self._at_start, self._reference.floor, 1e-100):
            message = f"the objective blew up from {self._at_start:.3g}; a smaller step may help"
            return Verdict("diverged", message)
        if self.target is None:
            return Verdict("short", self._reference.note, objective)
        gap, tolerance = self._reference.gap(objective), self._reference.tolerance
        # A network is measured against a loss that it can go far below, not against an optimum.
        excess = 1 + gap if problem.model == "network" else gap / tolerance
        distance = math.log(max(excess, 1e-6))
        if gap <= tolerance:
            return Verdict("ok", "", objective, gap, distance)
        how = f"ended {gap:.2g} above the target, relative"
        if objective >= self._at_start:
            how += ", and no lower than it started"
        return Verdict("short", how, objective, finite(gap), distance)


def predictions(problem: Problem, values: Array) -> Array:
    """The prediction for each row of `problem` that a backend's answer stands for."""
    if not isinstance(problem, Objective):
        return values
    with np.errstate(all="ignore"):
        return problem.predict(values, problem.X)


def finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
