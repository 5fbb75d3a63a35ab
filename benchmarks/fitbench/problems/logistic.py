"""One-vs-all logistic regression: the sum over classes of mean log-loss + λ‖w‖² / 2m."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .base import Array, OutOfTime
from .convex import ConvexProblem


def log_loss(scores: Array, signs: Array) -> tuple[float, Callable[[], Array]]:
    """Σ log(1 + exp(-sign·score)), and a function that gives its derivative by each score."""
    margins = scores * signs
    # exp(-|margin|) cannot overflow, and log1p keeps the tiny loss of a confident row.
    small = np.exp(-np.abs(margins))
    loss = (np.log1p(small) - np.minimum(margins, 0)).sum(dtype=np.float64)
    return float(loss), lambda: np.where(margins > 0, small, 1) / (-1 - small) * signs


class LogisticProblem(ConvexProblem):
    model = "logistic"
    scale = 1.0

    @cached_property
    def signs(self) -> Array:
        """(outputs, rows): +1 where the row belongs to the output's class, else -1."""
        classes = np.arange(self.n_classes)[-self.outputs :]
        return np.where(self.y == classes[:, None], 1, -1).astype(self.X.dtype)

    def each_class(self, solve: Callable[["LogisticProblem"], ArrayLike]) -> Array:
        """The weights from `solve` on each class against the rest, as two-class problems."""
        weights = self.start().reshape(self.outputs, -1)
        for row, signs in enumerate(self.signs):
            self._check_clock(weights)
            try:
                weights[row] = solve(replace(self, y=signs > 0, n_classes=2, on_checkpoint=None))
            except OutOfTime as stop:
                weights[row] = stop.weights
                raise OutOfTime(weights) from None
        return weights.ravel()

    def _loss(self, scores: Array) -> tuple[float, Callable[[], Array]]:
        return log_loss(scores, self.signs)

    def _curvature(self, w: ArrayLike) -> Array:
        small = np.exp(-np.abs(self.decision(w, self.X)))
        return small / (1 + small) ** 2
