"""Any scikit-learn estimator as a backend of the model `other`."""

from typing import Any

from ..errors import InputError
from ..problems.base import Problem
from .interface import Backend, Info


def wrap_estimator(name: str, estimator: Any) -> Backend:
    """`estimator` is a class or an instance; each fit gets a fresh clone."""
    from sklearn.base import clone, is_classifier, is_regressor

    if not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        raise InputError("it is neither a backend nor a scikit-learn estimator")
    template = estimator() if isinstance(estimator, type) else estimator
    defaults = template.get_params()
    unseeded = [key for key, v in defaults.items() if key.endswith("random_state") and v is None]

    def fit(problem: Problem, **params: Any) -> Any:
        model = clone(template).set_params(**dict.fromkeys(unseeded, problem.seed) | params)
        model.fit(problem.X, problem.y)
        return model

    serves = {"classify": is_classifier(template), "regress": is_regressor(template)}
    tasks = tuple(task for task, served in serves.items() if served)
    summary = "A scikit-learn estimator."
    return Backend(Info(name, ("other",), summary, defaults, tasks=tasks), fit)
