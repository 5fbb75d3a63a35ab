"""L-BFGS's memory of the curvature that each class has met."""

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.triangular import add_multiple, dot
from .hessian import Hessians

_MEMORY = 16


class Memory:
    """The latest steps s and gradient changes y of each class, in a ring."""

    def __init__(self, classes: int, size: int) -> None:
        self.count = np.zeros(classes, np.intp)
        s, y = np.empty((2, classes, _MEMORY, size))
        sy, self.alpha = np.empty((2, classes, _MEMORY))
        self.ring = s, y, sy, self.count

    def clear(self, classes: Array) -> None:
        self.count[classes] = 0

    def add(self, classes: Array, steps: Array, gradient: Array, new: Array) -> None:
        """Note the `steps` of `classes`, and put their `new` gradient into `gradient`."""
        _add(*self.ring, classes, steps, gradient, new)

    def steer(
        self,
        classes: Array,
        gradient: Array,
        precondition: Hessians | Array,
        mass: Array,
        direction: Array,
        estimate: Array,
    ) -> None:
        """Write the quasi-Newton `direction` of `classes`, and the `estimate` of their gap."""
        _unwind(*self.ring, classes, self.alpha, gradient, direction)
        if isinstance(precondition, Hessians):
            precondition.apply(direction, classes)
        else:
            _scale(*self.ring[1:], classes, precondition, mass, direction)
        _rewind(*self.ring, classes, self.alpha, gradient, direction, estimate)


@kernel
def _add(
    s: Array,
    y: Array,
    sy: Array,
    count: Array,
    classes: Array,
    steps: Array,
    old: Array,
    new: Array,
) -> None:
    for at, k in enumerate(classes):
        slot, product = count[k] % _MEMORY, 0.0
        for j in range(s.shape[2]):
            s[k, slot, j], y[k, slot, j] = steps[at, j], new[at, j] - old[k, j]
            old[k, j] = new[at, j]
            product += s[k, slot, j] * y[k, slot, j]
        sy[k, slot] = product if product > 0 else np.inf  # a pair without curvature is ignored
        count[k] += 1


@kernel
def _unwind(
    s: Array,
    y: Array,
    sy: Array,
    count: Array,
    classes: Array,
    alpha: Array,
    gradient: Array,
    direction: Array,
) -> None:
    """The first of L-BFGS's two loops."""
    for k in classes:
        for j in range(s.shape[2]):
            direction[k, j] = -gradient[k, j]
        for number in range(count[k] - 1, _oldest(count[k]) - 1, -1):
            slot = number % _MEMORY
            alpha[k, slot] = dot(s[k, slot], direction[k]) / sy[k, slot]
            add_multiple(direction[k], -alpha[k, slot], y[k, slot])


@kernel
def _rewind(
    s: Array,
    y: Array,
    sy: Array,
    count: Array,
    classes: Array,
    alpha: Array,
    gradient: Array,
    direction: Array,
    estimate: Array,
) -> None:
    """The second loop."""
    for k in classes:
        for number in range(_oldest(count[k]), count[k]):
            slot = number % _MEMORY
            beta = dot(y[k, slot], direction[k]) / sy[k, slot]
            add_multiple(direction[k], alpha[k, slot] - beta, s[k, slot])
        estimate[k] = -dot(gradient[k], direction[k]) / 2


@kernel
def _scale(
    y: Array, sy: Array, count: Array, classes: Array, diagonal: Array, mass: Array, vector: Array
) -> None:
    """Apply a mere diagonal, fitted to the last step. The intercept's curvature is `mass`."""
    for k in classes:
        slot, size, scale = (count[k] - 1) % _MEMORY, 0.0, 1.0
        if count[k] and sy[k, slot] < np.inf:
            for j in range(y.shape[2]):
                size += y[k, slot, j] ** 2 * diagonal[k, j]
            scale = sy[k, slot] / size
        vector[k, 0] /= mass[k]
        for j in range(y.shape[2] - 1):
            vector[k, 1 + j] *= scale * diagonal[k, 1 + j]


@step
def _oldest(count: int) -> int:
    return max(count - _MEMORY, 0)
