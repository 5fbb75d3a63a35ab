"""L-BFGS's memory of the curvature that each class has met."""

import numpy as np

from fitbench import Array

from .logistic_hessian import Preconditioner

_MEMORY = 16


class Memory:
    """The latest steps s and gradient changes y of each class, in L-BFGS's compact form.

    With R the upper triangle of S·Yᵀ, the usual two loops become products with R⁻¹.
    """

    def __init__(self, classes: int, size: int) -> None:
        self.s = np.empty((classes, _MEMORY, size))
        self.y = np.empty((classes, _MEMORY, size))
        self.sy = np.zeros((classes, _MEMORY, 1))
        self.r_inverse = np.zeros((classes, _MEMORY, _MEMORY))
        self.count = 0

    def clear(self) -> None:
        self.count = 0
        self.r_inverse[:] = 0

    def add(self, s: Array, y: Array) -> None:
        slot, used = self.count % _MEMORY, min(self.count + 1, _MEMORY)
        self.count += 1
        sy = np.vecdot(s, y)[:, None]
        reciprocal = np.where(sy > 0, 1 / sy, 0)  # a pair without curvature is ignored
        self.s[:, slot], self.y[:, slot], self.sy[:, slot] = s, y, sy
        r_inverse = self.r_inverse[:, :used, :used]
        r_inverse[:, slot] = 0
        column = r_inverse @ (self.s[:, :used] @ y[:, :, None])
        r_inverse[:, :, slot] = -reciprocal * column[:, :, 0]
        r_inverse[:, slot, slot] = reciprocal[:, 0]

    def direction(self, gradient: Array, precondition: Preconditioner, mass: Array) -> Array:
        """The quasi-Newton step of each class. `mass` is the curvature along the intercept."""
        if not self.count:
            return -precondition(gradient)
        last, used = (self.count - 1) % _MEMORY, min(self.count, _MEMORY)
        s, y, r_inverse = self.s[:, :used], self.y[:, :used], self.r_inverse[:, :used, :used]
        alpha = r_inverse @ (s @ gradient[:, :, None])
        rest = gradient - (alpha.mT @ y)[:, 0]
        guess = precondition.fitted(rest, y[:, last], self.sy[:, last, 0], mass)
        beta = (self.sy[:, :used] * alpha - y @ guess[:, :, None]).mT @ r_inverse
        return -(guess + (beta @ s)[:, 0])
