"""The objective that a backend has to reach, from a tight and checked solve.

These solvers favour certainty over speed, and share nothing with any backend.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..cache import cached, digest
from .base import Objective, squared_norm
from .basis import Bases
from .linear import LinearProblem
from .logistic import LogisticProblem
from .network import NetworkProblem, train
from .newton import least_loss

TARGET_GAP = 1e-6
_ROUNDING_GAP = 1e-9
_METHOD_VERSION = 8  # part of the cache key
_SEPARABLE = (
    "There is no optimum: a class can be separated and λ = 0, so the weights grow without end. "
    "Set --l2 above 0."
)


@dataclass(frozen=True)
class Reference:
    objective: float  # NaN where there is no optimum; `note` then says why
    tolerance: float  # the largest gap that meets the target
    floor: float = 0.0  # keeps the relative gap meaningful when the optimum is 0
    note: str = ""

    def gap(self, objective: float) -> float:
        return (objective - self.objective) / max(self.objective, self.floor, 1e-300)


def reference(problem: Objective) -> Reference:
    """The problem's target, cached by its content."""
    key = [_METHOD_VERSION, problem.X, problem.y, problem.n_classes, float(problem.l2)]
    if isinstance(problem, NetworkProblem):
        from importlib.metadata import version

        key += [problem.seed, version("scikit-learn")]
    name = f"{problem.model}-reference-{digest(*key, problem.intercept)}"
    objective = float(cached(name, lambda: {"objective": np.array(_solve(problem))})["objective"])
    if isinstance(problem, NetworkProblem):
        return Reference(objective, _ROUNDING_GAP)
    if isinstance(problem, LinearProblem):
        floor = 1e-9 * np.var(problem.y) + 1e-18 * np.mean(problem.y**2)
        return Reference(objective, TARGET_GAP, float(floor))
    return Reference(objective, TARGET_GAP, note=_SEPARABLE if math.isnan(objective) else "")


def _solve(problem: Objective) -> float:
    if isinstance(problem, NetworkProblem):
        return problem.objective(problem.weights_of(train(problem.mlp_classifier(), problem)))
    bases = Bases(problem)
    basis, penalty, _ = first = bases.for_rows(np.ones(len(problem.X)))
    if isinstance(problem, LogisticProblem):
        value, doubt = np.sum([least_loss(bases, first, signs) for signs in problem.signs], axis=0)
        # Judged on the sum: rounding can stall a class whose loss is too small to matter.
        if doubt > _ROUNDING_GAP * value:
            raise ArithmeticError("the reference solve stalled, so no answer can be checked")
        return float(value) / len(basis)
    y = problem.y - problem.y.mean() if problem.intercept else problem.y
    # [basis; penalty] has orthonormal columns up to rounding, so this system is harmless.
    u = np.linalg.solve(basis.T @ basis + penalty.T @ penalty, basis.T @ y)
    return (squared_norm(y - basis @ u) + squared_norm(penalty @ u)) / len(y)
