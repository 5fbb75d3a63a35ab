"""What the linear and logistic models share: a loss on X·w + b, plus a ridge penalty.

With Z = coef·Xᵀ + bias of shape (outputs, rows), and m rows:

    objective = scale · (Σ loss(Z) + λ‖coef‖² / 2) / m
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .base import Array, Objective, affine, squared_norm


class ConvexProblem(Objective):
    scale: ClassVar[float]

    def hessian_product(self, w: ArrayLike, v: ArrayLike) -> Array:
        """The exact Hessian at `w` times `v`. Further products at the same `w` are cheaper."""
        self._check_clock(w)
        key = np.asarray(w).tobytes()
        if key not in self._curvatures:
            self._curvatures.clear()
            self._curvatures[key] = self._curvature(w)
        coef, bias = self.unpack(v)
        weighted = affine(self.X, coef, bias) * self._curvatures[key]
        return self.pack(*self._pull_back(weighted, coef)).reshape(np.shape(v))

    def _evaluate(self, parts: list[Array]) -> tuple[float, Callable[[], list[Array]]]:
        coef, bias = parts
        loss, slope = self._loss(affine(self.X, coef, bias))
        value = self.scale * (loss + self.l2 * squared_norm(coef) / 2) / len(self.X)
        return value, lambda: self._pull_back(slope(), coef)

    def _pull_back(self, per_row: Array, coef: Array) -> list[Array]:
        """The chain rule from Z back to (coef, bias), with the penalty's share added."""
        factor = self.scale / len(self.X)
        return [factor * (per_row @ self.X + self.l2 * coef), factor * per_row.sum(axis=1)]

    @cached_property
    def _curvatures(self) -> dict[bytes, Array | float]:
        return {}

    @abstractmethod
    def _loss(self, scores: Array) -> tuple[float, Callable[[], Array]]:
        """The summed loss, and a function that gives its derivative by each score."""

    @abstractmethod
    def _curvature(self, w: ArrayLike) -> Array | float:
        """The loss's second derivative by each score."""
