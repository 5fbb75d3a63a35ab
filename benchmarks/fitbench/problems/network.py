"""A network of 26 ReLU units: mean cross-entropy + λ‖W‖² / 2m.

The output is a softmax; two classes share one logistic output, as in MLPClassifier.
Both layers always have intercepts.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .base import Array, Objective, Problem, affine, squared_norm
from .logistic import log_loss

# MLPClassifier's published settings.
ALPHA, BATCH, RANDOM_STATE, MAX_EPOCHS = 1e-4, 200, 114514, 10_000


def default_l2(rows: int) -> float:
    """The λ of MLPClassifier's defaults, which divide `alpha` by the batch size and not by m."""
    return ALPHA * rows / min(BATCH, rows)


class NetworkProblem(Objective):
    model = "network"
    hidden = 26

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return [(self.hidden, self.X.shape[1]), (self.outputs, self.hidden)]

    def start(self) -> Array:
        """Seeded Glorot-uniform weights: from zeros, all units would learn the same."""
        rng, parts = np.random.default_rng(self.seed), []
        for shape in self.shapes:
            bound = np.sqrt(6 / sum(shape))
            parts += [rng.uniform(-bound, bound, shape), rng.uniform(-bound, bound, shape[0])]
        return self.pack(*parts)

    def decision(self, w: ArrayLike, X: Array) -> Array:
        return _layers(X, self.unpack(w))[1]

    def mlp_classifier(self, batch: int = BATCH) -> Any:
        """An unfitted MLPClassifier, as published, that minimises this objective."""
        from sklearn.neural_network import MLPClassifier

        batch = min(batch, len(self.X))
        return MLPClassifier(
            hidden_layer_sizes=(self.hidden,),
            alpha=self.l2 * batch / len(self.X),
            batch_size=batch,
            max_iter=MAX_EPOCHS,
            random_state=(RANDOM_STATE + self.seed) % 2**32,
        )

    def weights_of(self, model: Any) -> Array:
        """The flat weights of a fitted MLPClassifier."""
        (first, second), (first_bias, second_bias) = model.coefs_, model.intercepts_
        return self.pack(first.T, first_bias, second.T, second_bias)

    def _evaluate(self, parts: list[Array]) -> tuple[float, Callable[[], list[Array]]]:
        first, _, second, _ = parts
        hidden, scores = _layers(self.X, parts)
        loss, slope = self._cross_entropy(scores)
        rows = len(self.X)

        def back_propagate() -> list[Array]:
            outer = slope() / rows
            inner = (second.T @ outer) * (hidden > 0)
            decay = self.l2 / rows
            return [
                inner @ self.X + decay * first,
                inner.sum(axis=1),
                outer @ hidden.T + decay * second,
                outer.sum(axis=1),
            ]

        penalty = self.l2 * (squared_norm(first) + squared_norm(second)) / 2
        return (loss + penalty) / rows, back_propagate

    def _cross_entropy(self, scores: Array) -> tuple[float, Callable[[], Array]]:
        if self.outputs == 1:
            return log_loss(scores, (2 * self.y - 1).astype(scores.dtype))
        truth = self.y, np.arange(len(self.y))
        scores -= scores.max(axis=0)  # so that exp cannot overflow
        odds = np.exp(scores)
        total = odds.sum(axis=0)

        def slope() -> Array:
            error = odds / total
            error[truth] -= 1
            return error

        return float((np.log(total) - scores[truth]).sum(dtype=np.float64)), slope


def _layers(X: Array, parts: list[Array]) -> tuple[Array, Array]:
    hidden = np.maximum(affine(X, *parts[:2]), 0)
    return hidden, affine(hidden.T, *parts[2:])


def train(model: Any, problem: Problem) -> Any:
    """Fit an MLPClassifier quietly. It swallows Ctrl-C, which would leave it half trained."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(problem.X, problem.y)
    if any("interrupted" in str(warning.message) for warning in caught):
        raise KeyboardInterrupt
    return model
