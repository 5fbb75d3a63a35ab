"""scikit-learn's linear models."""

import math
from typing import Any

from fitbench import Array, Backend, Fitted, LinearProblem, LogisticProblem, backend

SKLEARN = ["sklearn.linear_model"]
DEFAULT_TOL = 1e-4


def _unchecked() -> Any:
    """The data is known to be finite, so scikit-learn need not spend a pass on checking it."""
    from sklearn import config_context

    return config_context(assume_finite=True, skip_parameter_validation=True)


def _logistic_backend(solver: str, variants: list[dict[str, str]]) -> Backend:
    def fit(problem: LogisticProblem, *, tol: float = DEFAULT_TOL, dtype: str = "float64") -> Array:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(solver=solver, tol=tol, fit_intercept=problem.intercept)
        if hasattr(model, "alpha"):  # from version 1.10
            model.alpha = problem.l2
        else:
            model.C = 1 / problem.l2 if problem.l2 else math.inf
        if tol != DEFAULT_TOL:  # out of the box it stops at 100 steps; an expert lifts that
            model.max_iter = 100_000

        def solve(part: LogisticProblem) -> Array:
            model.fit(part.X, part.y)
            return part.pack(model.coef_, model.intercept_)

        with _unchecked():
            return problem.astype(dtype).each_class(solve)

    fit.__doc__ = f"LogisticRegression with the {solver} solver, one class against the rest."
    declare = backend(f"sklearn-{solver}", models=["logistic"], variants=variants, imports=SKLEARN)
    return declare(fit)


newton_cg = _logistic_backend("newton-cg", [{"dtype": "float32"}])
newton_cholesky = _logistic_backend("newton-cholesky", [{"dtype": "float32"}])
lbfgs = _logistic_backend("lbfgs", [{"dtype": "float32"}])


@backend("sklearn-linear", models=["linear"], imports=SKLEARN)
def linear(problem: LinearProblem, *, ridge: bool = False, dtype: str = "float64") -> Fitted:
    """LinearRegression; Ridge where λ > 0 or `ridge` is set, which is faster on tall data."""
    from sklearn.linear_model import LinearRegression, Ridge

    model = Ridge(alpha=problem.l2) if ridge or problem.l2 else LinearRegression()
    X = problem.X.astype(dtype, copy=False)
    model.fit_intercept, model.copy_X = problem.intercept, X is problem.X
    with _unchecked():
        model.fit(X, problem.y)
    return Fitted(problem.pack(model.coef_, model.intercept_), model.predict)
