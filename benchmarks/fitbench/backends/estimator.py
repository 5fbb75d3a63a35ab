"""Any fitting backend as a scikit-learn estimator."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..errors import InputError, unknown
from ..params import split_params
from ..problems.base import Array, Objective
from ..problems.catalog import l2_for, pose
from ..suites.settings import Settings
from .answer import interpret
from .interface import Backend
from .sources import find_backends

_FITTED = ("linear", "logistic", "network")


def estimator(
    backend: str | os.PathLike[str] | Backend,
    model: str | None = None,
    l2: float | None = None,
    **params: Any,
) -> BaseEstimator:
    """A regressor for the model `linear`, or a classifier for `logistic` and `network`.

    `backend` is a name, a .py file or a declared backend. `params` are the backend's own, and
    `fit_intercept` and `random_state`. All can be set later, as GridSearchCV does.
    """
    if not isinstance(backend, Backend):
        backend, inline = split_params(os.fspath(backend))
        backend = str(Path(backend).absolute()) if backend.endswith(".py") else backend
        params = inline | params
    served = [m for m in _FITTED if any(m in b.info.models for b in _candidates(backend))]
    if model is None and len(served) != 1:
        raise InputError(f"give model=...; this backend fits: {', '.join(served) or 'no model'}")
    model = model or served[0]
    if model not in served:
        raise unknown("model for this backend", model, served)
    adapter = BackendRegressor if model == "linear" else BackendClassifier
    return adapter(backend, model, l2).set_params(**params)


class _Adapter(BaseEstimator):
    def __init__(
        self,
        backend: str | Backend,
        model: str,
        l2: float | None = None,
        *,
        fit_intercept: bool = True,
        random_state: int | None = 0,
        params: Mapping[str, Any] | None = None,
    ) -> None:
        self.backend = backend
        self.model = model
        self.l2 = l2
        self.fit_intercept = fit_intercept
        self.random_state = random_state
        self.params = params

    def set_params(self, **params: Any) -> Self:
        """Takes the backend's own parameters by name too, and keeps them in `params`."""
        own = self.get_params(deep=False)
        super().set_params(**{key: value for key, value in params.items() if key in own})
        for key in params.keys() - own.keys():
            if key not in (defaults := self._backend().info.defaults):
                raise unknown("parameter", key, [*own, *defaults])
            self.params = {**(self.params or {}), key: params[key]}
        return self

    def _backend(self) -> Backend:
        for candidate in _candidates(self.backend):
            if self.model in candidate.info.models:
                return candidate
        raise InputError(f"this backend does not fit the model {self.model!r}")

    def _fit(self, X: Array, y: Array, n_classes: int) -> list[Array]:
        if self.l2 is not None:
            Settings.of({"l2": self.l2})
        settings: dict[str, Any] = {"intercept": self.fit_intercept, "seed": self.random_state or 0}
        l2 = l2_for(self.model, len(X), self.l2)
        problem = pose(self.model, X, y, n_classes=n_classes, l2=l2, **settings)
        self.weights_ = interpret(problem, self._backend()(problem, **self.params or {})).values
        if not np.isfinite(self.weights_).all():
            raise ArithmeticError("the backend diverged: its weights are not finite")
        # The model's formula, without the user's rows: a pickled estimator must not carry them.
        self._formula: Objective = pose(
            self.model, X[:0].copy(), y[:0].copy(), n_classes=n_classes, **settings
        )
        return self._formula.unpack(self.weights_)

    def _checked(self, X: Any) -> Array:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))


class BackendRegressor(RegressorMixin, _Adapter):
    """Made by `fitbench.estimator`."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
        [self.coef_], [self.intercept_] = self._fit(X, y, 0)
        return self

    def predict(self, X: Any) -> Array:
        X = self._checked(X)
        return self._formula.predict(self.weights_, X)


class BackendClassifier(ClassifierMixin, _Adapter):
    """Made by `fitbench.estimator`."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("a classifier needs two classes or more, but y has only 1 class")
        parts = self._fit(X, codes, len(self.classes_))
        if self.model == "logistic":
            self.coef_, self.intercept_ = parts
        return self

    def decision_function(self, X: Any) -> Array:
        X = self._checked(X)
        scores = self._formula.decision(self.weights_, X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict(self, X: Any) -> Array:
        X = self._checked(X)
        return self.classes_[self._formula.predict(self.weights_, X)]

    def predict_proba(self, X: Any) -> Array:
        """One-vs-all probabilities are scaled to sum to 1, as OneVsRestClassifier does."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        elif self.model == "logistic":
            scores = log_expit(scores)
        return softmax(scores, axis=1)


def _candidates(backend: str | Backend) -> list[Backend]:
    return [backend] if isinstance(backend, Backend) else find_backends(backend)
