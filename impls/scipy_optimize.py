"""SciPy's optimisers, given the exact gradient and Hessian product."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from fitbench import Array, LogisticProblem, Objective, Skip, backend

CONVEX = ["linear", "logistic"]
SCIPY = ["scipy.optimize"]
UNLIMITED = 10**7  # the tolerance ends a fit, not a count
TAKES_HESSIAN = ("newton-cg", "trust-ncg", "trust-krylov", "trust-constr")
# Class by class, each fit stops as soon as it can; in float32, more of X stays in the cache.
FLOAT32: list[dict[str, Any]] = [
    {"models": ["logistic"], "dtype": "float32", "per_class": True},
    {"models": ["network"], "dtype": "float32"},
]


@backend("fmin-cg", models=[*CONVEX, "network"], imports=SCIPY)
def fmin_cg(
    problem: Objective, *, tol: float = 1e-5, dtype: str = "float64", per_class: bool = False
) -> Array:
    """scipy.optimize.fmin_cg: nonlinear conjugate gradients."""
    from scipy.optimize import fmin_cg

    def solve(part: Objective) -> Array:
        f, fprime = _one_pass(part)
        return fmin_cg(
            f, part.start(), fprime, gtol=tol, maxiter=UNLIMITED, disp=0, callback=part.checkpoint
        )

    return _fit(problem, solve, dtype, per_class)


@backend("fmin-ncg", models=CONVEX, imports=SCIPY)
def fmin_ncg(
    problem: Objective, *, tol: float = 1e-5, dtype: str = "float64", per_class: bool = False
) -> Array:
    """scipy.optimize.fmin_ncg: Newton's method, each step solved by conjugate gradients."""
    from scipy.optimize import fmin_ncg

    def solve(part: Any) -> Array:
        f, fprime = _one_pass(part)
        options = {"avextol": tol, "maxiter": UNLIMITED, "disp": 0, "callback": part.checkpoint}
        return fmin_ncg(f, part.start(), fprime, fhess_p=part.hessian_product, **options)

    return _fit(problem, solve, dtype, per_class)


@backend("minimize-lbfgs", models=[*CONVEX, "network"], variants=FLOAT32, imports=SCIPY)
def minimize_lbfgs(
    problem: Objective,
    *,
    tol: float = 1e-5,
    method: str = "L-BFGS-B",
    dtype: str = "float64",
    per_class: bool = False,
) -> Array:
    """scipy.optimize.minimize with L-BFGS-B, a quasi-Newton method."""
    return _fit(problem, lambda part: _minimize(part, method, tol), dtype, per_class)


@backend("minimize-trust-ncg", models=CONVEX, variants=FLOAT32, imports=SCIPY)
def minimize_trust_ncg(
    problem: Objective,
    *,
    tol: float = 1e-4,
    method: str = "trust-ncg",
    dtype: str = "float64",
    per_class: bool = False,
) -> Array:
    """scipy.optimize.minimize with trust-ncg, Newton's method in a trust region."""
    return _fit(problem, lambda part: _minimize(part, method, tol), dtype, per_class)


def _minimize(problem: Any, method: str, tol: float) -> Array:
    from scipy.optimize import minimize

    options: dict[str, float] = {"maxiter": UNLIMITED}
    if method.lower() == "l-bfgs-b":
        # It also stops on ftol. This is SciPy's default at the default tol, and tightens with it.
        options |= {"ftol": 22.2 * tol**2, "maxfun": UNLIMITED}
    second_order = method.lower() in TAKES_HESSIAN
    if second_order and problem.model == "network":
        raise Skip(f"{method} needs a Hessian, and the network has none")
    return minimize(
        problem.objective_and_gradient,
        problem.start(),
        method=method,
        jac=True,
        hessp=problem.hessian_product if second_order else None,
        tol=tol,
        options=options,
        callback=lambda w, *_: problem.checkpoint(w),
    ).x


def _fit(
    problem: Objective, solve: Callable[[Objective], Array], dtype: str, per_class: bool
) -> Array:
    problem = problem.astype(dtype)
    if per_class and isinstance(problem, LogisticProblem):
        return problem.each_class(solve)
    return solve(problem)


def _one_pass(problem: Objective) -> tuple[Callable[[Array], float], Callable[[Array], Array]]:
    """The fmin functions ask for value and gradient apart; this computes them together."""
    both = lru_cache(1)(lambda key: problem.objective_and_gradient(np.frombuffer(key)))
    return lambda w: both(w.tobytes())[0], lambda w: both(w.tobytes())[1]
