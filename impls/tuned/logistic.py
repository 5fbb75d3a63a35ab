"""The `tuned` backend for one-vs-all logistic regression. docs/tuned.md explains its methods."""

from dataclasses import replace

import numpy as np

from fitbench import Array, LogisticProblem, backend

from .logistic_goal import Goal
from .logistic_telltales import fit_around_telltales


@backend("tuned", models=["logistic"], effort=None, compiles=True)
def tuned_logistic(problem: LogisticProblem, *, tol: float = 1e-6) -> Array:
    """L-BFGS in float32 on all classes at once, preconditioned by sampled Hessians."""
    classes = np.arange(problem.n_classes)[-problem.outputs :, None]
    signs = (problem.y == classes).astype(np.float32)
    signs *= 2  # in place, as NumPy is slow to mix types
    signs -= 1
    goal = Goal(problem.l2, problem.intercept, tol)
    if problem.on_checkpoint is not None:
        goal = replace(goal, report=lambda *layer: problem.checkpoint(problem.pack(*layer)))
    # Overflow and 0/0 do occur, in trial steps and in classes that have finished. The solvers'
    # comparisons are written so that a NaN is rejected.
    with np.errstate(all="ignore"):
        layer = None if goal.l2 else fit_around_telltales(problem.X, signs, goal, _fit)
        return problem.pack(*(layer or _fit(problem.X, signs, goal)))


def _fit(X: Array, signs: Array, goal: Goal) -> tuple[Array, Array]:
    """The coefficients and the intercepts."""
    from ._newton.method import is_small, newton

    if X.flags.writeable:  # as a derived one is; Numba would compile every kernel again for it
        (X := X.view()).setflags(write=False)
    if is_small(len(X), X.shape[1], len(signs)) and (layer := newton(X, signs, goal)):
        return layer
    from ._lbfgs.methods import fit

    return fit(X, signs, goal, refit=_fit)
