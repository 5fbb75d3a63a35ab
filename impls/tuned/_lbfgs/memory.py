"""L-BFGS's memory of the curvature that each class has met."""

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.logistic_loss import Point
from .._kernels.loops import add_multiple, dot
from .diagonal import Diagonal, follow_spikes
from .hessian import Hessians

_MEMORY = 16
_RESCALED = 2  # the largest factor by which a pair is brought up to date


class Memory:
    """Each class's gradient, and in a ring its latest steps s and gradient changes y."""

    def __init__(self, classes: int, size: int) -> None:
        self.gradient, self.direction = np.empty((2, classes, size))
        self.estimates, self.count = np.empty(classes), np.zeros(classes, np.intp)
        self.reach = np.zeros(classes)  # Σ s·s / s·y: the trace of H⁻¹ over all steps taken
        s, y = np.empty((2, classes, _MEMORY, size))
        sy, self.alpha = np.empty((2, classes, _MEMORY))
        self.ring = s, y, sy, self.count

    def start(self, point: Point, pull: Array) -> None:
        """`pull` is the product of the residuals with the design."""
        np.subtract(point.ridge * point.weights + point.tilt, pull, out=self.gradient)

    def clear(self, classes: Array) -> None:
        self.count[classes] = 0

    def add(self, point: Point, classes: Array, steps: Array, pull: Array) -> None:
        """Note the `steps` of `classes`, and their `pull` where those led."""
        there = point.weights, point.ridge, point.tilt, point.bends, pull
        add_pairs(*self.ring, self.reach, classes, steps, self.gradient, *there)

    def flattest(self, variance: Array, mass: float) -> np.float64:
        """The first class's least curvature along a step, beside that of independent features."""
        s, _, sy, count = self.ring
        return np.float64(_flattest(s[0, : count[0]], sy[0], variance)) / mass

    def loop(self, classes: Array) -> tuple[Array, ...]:
        """What L-BFGS's two loops work on."""
        return *self.ring, classes, self.alpha, self.gradient, self.direction

    def steer(self, classes: Array, precondition: Hessians | Diagonal) -> float:
        """Write the `direction` of `classes` and the `estimates` of their gap. Returns the sum."""
        loop = self.loop(classes)
        if not isinstance(precondition, Hessians):
            return steer_by_diagonal(loop, precondition.operands, self.estimates)
        _unwind(*loop)
        precondition.apply(self.direction, classes)
        return _rewind(*loop, self.estimates)


@kernel
def add_pairs(
    s: Array,
    y: Array,
    sy: Array,
    count: Array,
    reach: Array,
    classes: Array,
    steps: Array,
    gradient: Array,
    weights: Array,
    ridge: Array,
    tilt: Array,
    bends: Array,
    pull: Array,
) -> None:
    for at, k in enumerate(classes):
        slot, new = count[k] % _MEMORY, pull[at]
        for j in range(len(ridge)):
            new[j] = ridge[j] * weights[k, j] + tilt[k, j] - new[j]
        for j in range(len(ridge)):
            s[k, slot, j], y[k, slot, j] = steps[at, j], new[j] - gradient[k, j]
            gradient[k, j] = new[j]
        product = dot(s[k, slot], y[k, slot])
        # That is the mean curvature along the step. What counts from now on is that at its end.
        scale = min(max(1 / _RESCALED, bends[k] / product), _RESCALED)
        for j in range(len(ridge)):
            y[k, slot, j] *= scale
        sy[k, slot] = scale * product if product > 0 else np.inf  # without any, it is ignored
        reach[k] += dot(steps[at], steps[at]) / sy[k, slot]
        count[k] += 1


@kernel
def _flattest(s: Array, sy: Array, variance: Array) -> float:
    least = np.inf
    for slot in range(len(s)):
        size = s[slot, 0] ** 2
        for j in range(len(variance)):
            size += s[slot, 1 + j] ** 2 * variance[j]
        least = min(least, sy[slot] / size)
    return least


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
    estimates: Array,
) -> float:
    """The second loop."""
    for k in classes:
        for number in range(_oldest(count[k]), count[k]):
            slot = number % _MEMORY
            beta = dot(y[k, slot], direction[k]) / sy[k, slot]
            add_multiple(direction[k], alpha[k, slot] - beta, s[k, slot])
        estimates[k] = -dot(gradient[k], direction[k]) / 2
    return estimates.sum()


@kernel
def steer_by_diagonal(loop: tuple[Array, ...], diagonal: tuple[Array, ...], gaps: Array) -> float:
    _, y, sy, count, classes, _, _, direction = loop
    _unwind(*loop)
    follow_spikes(diagonal, classes)
    inverse, _, mass = diagonal[:3]
    _scale(y, sy, count, classes, inverse, mass, direction)
    return _rewind(*loop, gaps)


@step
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
