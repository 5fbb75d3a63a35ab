"""A network of 26 ReLU units: mean cross-entropy + λ‖W‖² / 2m.

The output is a softmax; two classes share one logistic output, as in MLPClassifier.
Both layers always have intercepts.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .base import Array, Objective, affine, squared_norm
from .logistic import log_loss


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
