"""L-BFGS's memory of the curvature that each class has met."""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.triangular import add_multiple, dot
from .hessian import Preconditioner

_MEMORY = 16


class Memory:
    """The latest steps s and gradient changes y of each class, in a ring."""

    def __init__(self, classes: int, size: int) -> None:
        self.s, self.y = np.empty((2, classes, _MEMORY, size))
        self.sy, self.alpha = np.empty((2, classes, _MEMORY))
        self.count = np.zeros(classes, np.intp)

    def clear(self, classes: Array) -> None:
        self.count[classes] = 0

    def add(
        self, classes: Array, lengths: Array, direction: Array, gradient: Array, new: Array
    ) -> None:
        """Note a step of `classes`, and put their `new` gradient into `gradient`."""
        _add(self.s, self.y, self.sy, self.count, classes, lengths, direction, gradient, new)

    def direction(
        self, classes: Array, gradient: Array, precondition: Preconditioner, mass: Array
    ) -> Array:
        """The quasi-Newton step of each of `classes`. `mass` is the intercept's curvature."""
        ring, rest = (self.s, self.y, self.sy, self.count), gradient.take(classes, axis=0)
        _unwind(*ring, classes, self.alpha, rest)
        guess = precondition(rest, classes)
        if precondition.factor is None:
            _rescale(*ring[1:], classes, precondition.diagonal, mass, rest, guess)
        _rewind(*ring, classes, self.alpha, guess)
        return guess


@kernel
def _add(
    s: Array,
    y: Array,
    sy: Array,
    count: Array,
    classes: Array,
    lengths: Array,
    direction: Array,
    gradient: Array,
    new: Array,
) -> None:
    for at, k in enumerate(classes):
        slot, product = count[k] % _MEMORY, 0.0
        for j in range(s.shape[2]):
            s[k, slot, j] = moved = lengths[at] * direction[at, j]
            y[k, slot, j] = changed = new[at, j] - gradient[k, j]
            gradient[k, j] = new[at, j]
            product += moved * changed
        sy[k, slot] = product if product > 0 else np.inf  # a pair without curvature is ignored
        count[k] += 1


@kernel
def _unwind(
    s: Array, y: Array, sy: Array, count: Array, classes: Array, alpha: Array, vector: Array
) -> None:
    """The first of L-BFGS's two loops."""
    for at, k in enumerate(classes):
        for age in range(min(count[k], _MEMORY)):
            slot = (count[k] - 1 - age) % _MEMORY
            alpha[k, slot] = dot(s[k, slot], vector[at]) / sy[k, slot]
            add_multiple(vector[at], -alpha[k, slot], y[k, slot])


@kernel
def _rewind(
    s: Array, y: Array, sy: Array, count: Array, classes: Array, alpha: Array, vector: Array
) -> None:
    """The second loop, and the turn downhill."""
    for at, k in enumerate(classes):
        for number in range(max(count[k] - _MEMORY, 0), count[k]):
            slot = number % _MEMORY
            beta = dot(y[k, slot], vector[at]) / sy[k, slot]
            add_multiple(vector[at], alpha[k, slot] - beta, s[k, slot])
        for j in range(vector.shape[1]):
            vector[at, j] = -vector[at, j]


@kernel
def _rescale(
    y: Array,
    sy: Array,
    count: Array,
    classes: Array,
    diagonal: Array,
    mass: Array,
    rest: Array,
    guess: Array,
) -> None:
    """Fit a mere diagonal to the last step's curvature. The intercept's is known exactly."""
    for at, k in enumerate(classes):
        slot, size = (count[k] - 1) % _MEMORY, 0.0
        if count[k] and sy[k, slot] < np.inf:
            for j in range(y.shape[2]):
                size += y[k, slot, j] ** 2 * diagonal[k, j]
            for j in range(y.shape[2]):
                guess[at, j] *= sy[k, slot] / size
            guess[at, 0] = rest[at, 0] / mass[k]
