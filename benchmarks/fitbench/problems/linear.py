"""Least squares: (Σ residual² + λ‖w‖²) / m."""

from collections.abc import Callable

from numpy.typing import ArrayLike

from .base import Array, squared_norm
from .convex import ConvexProblem


class LinearProblem(ConvexProblem):
    model = "linear"
    scale = 2.0

    def _loss(self, scores: Array) -> tuple[float, Callable[[], Array]]:
        scores -= self.y
        return squared_norm(scores) / 2, lambda: scores

    def _curvature(self, w: ArrayLike) -> float:
        return 1.0
