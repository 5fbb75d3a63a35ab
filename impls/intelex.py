"""Intel's extension for scikit-learn, an optional peer."""

import math
import warnings

from fitbench import Array, LogisticProblem, backend


@backend(
    "intelex",
    models=["logistic"],
    variants=[{"dtype": "float32"}],
    imports=["sklearnex.linear_model"],
    install="pip install scikit-learn-intelex",
)
def logistic(
    problem: LogisticProblem, *, tol: float = 1e-4, solver: str = "lbfgs", dtype: str = "float64"
) -> Array:
    """scikit-learn-intelex's LogisticRegression, one class against the rest."""
    from daal4py import daalinit
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearnex.linear_model import LogisticRegression

    daalinit(problem.threads)  # its TBB pool ignores the limits set on BLAS and OpenMP
    model = LogisticRegression(
        solver=solver, tol=tol, fit_intercept=problem.intercept, max_iter=100_000
    )
    if hasattr(model, "alpha"):  # from scikit-learn 1.10
        model.alpha = problem.l2
    else:
        model.C = 1 / problem.l2 if problem.l2 else math.inf

    def solve(part: LogisticProblem) -> Array:
        model.fit(part.X, part.y)
        weights = part.pack(model.coef_, model.intercept_)
        part.checkpoint(weights)  # lets the budget end the fit between classes
        return weights

    with (
        config_context(assume_finite=True, skip_parameter_validation=True),
        # The harness judges convergence, whatever the line search says of itself.
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        return problem.astype(dtype).each_class(solve)
