"""The loss of each row at a point, by the formulas of logistic_goal.py.

Probabilities are float32 even where the scores are float64. That rounding only reweights the
rows a little, so no condition number magnifies it.
"""

import math

import numpy as np

from fitbench import Array

from . import kernel, step
from .vectors import use_widest_vectors

f32 = np.float32
# Beyond this margin a row's loss is nothing. With any less curvature, products would go denormal
# in float32, and in float64 rounding would pass for a direction in which to descend.
_CERTAIN_32, _CERTAIN_64 = 40, 50
_EXP2 = tuple(f32(math.log(2) ** n / math.factorial(n)) for n in range(7, -1, -1))  # Taylor's
_ATANH = tuple(f32(2 / n) for n in range(13, 0, -2))
_EXPONENT_IN_LOW_BITS = f32(2**23 + 127)


class Point:
    """Weights, with what the loss needs to know of each row there. A step changes it in place."""

    def __init__(
        self, weights: Array, scores: Array, signs: Array, ridge: Array, l2: float
    ) -> None:
        self.weights, self.signs, self.ridge = weights, signs, ridge
        self.l2 = np.float64(l2)  # which may be divided by
        self.tilt = np.zeros(weights.shape)  # added to the gradient, to make up for a rough design
        self.residual, self.curvature = np.empty_like(signs), np.empty_like(signs)
        # The curvature of all rows together; the most that the objective has fallen since it was
        # worked out; sᵀHs for the last step s; and the objective.
        self.totals = np.zeros((4, len(signs)))
        self.mass, self.fallen, self.bends, self.objectives = self.totals
        self.move_to(scores)

    def move_to(self, scores: Array) -> None:
        self.scores = scores
        self.fallen.fill(np.inf)
        for k, row in enumerate(scores):
            rows = self.residual[k], self.curvature[k]
            self.mass[k] = along(self.signs[k], row, row, 0.0, *rows)[2]

    @property
    def least_gap(self) -> float:
        """The smallest that can be told, as rows that are certain still count for a little."""
        return self.scores.size * least_loss.py_func(self.scores.itemsize)

    def objective(self) -> float:
        """The sum of `objectives`, which this brings to within a hundredth above the truth."""
        rows = self.signs, self.scores
        return _refresh(self.objectives, self.fallen, self.weights, self.ridge, *rows)


@kernel
def _refresh(
    objectives: Array, fallen: Array, weights: Array, ridge: Array, signs: Array, scores: Array
) -> float:
    for k in range(len(objectives)):
        if not fallen[k] <= objectives[k] / 101:
            total = loss_along(signs[k], scores[k], scores[k], 0.0)
            for j in range(len(ridge)):
                total += ridge[j] * weights[k, j] ** 2 / 2
            objectives[k], fallen[k] = total, 0
    return objectives.sum()


@kernel
def along(
    signs: Array, scores: Array, change: Array, length: float, residual: Array, curvature: Array
) -> tuple[float, float, float]:
    """At scores + length·change: the loss's slope and bend along `change`, and the rows' mass.

    It writes each row's residual, which is signs ∘ miss, and its curvature.
    """
    use_widest_vectors()
    length = scores.dtype.type(length)
    slope = bend = scores.dtype.type(0)
    mass = f32(0)
    for i in range(len(scores)):
        margin = _margin(signs[i], f32(scores[i] + length * change[i]))
        odds = _lesser_odds(margin, scores.itemsize)
        greater = f32(1) / (f32(1) + odds)
        lesser = odds * greater
        residual[i] = pull = signs[i] * (lesser if margin > 0 else greater)
        curvature[i] = stiffness = lesser * greater
        slope -= pull * change[i]
        bend += stiffness * change[i] * change[i]
        mass += stiffness
    return float(slope), float(bend), float(mass)


@step
def loss_along(signs: Array, scores: Array, change: Array, length: float) -> float:
    """Σ log(1 + exp(-margins)) at scores + length·change."""
    use_widest_vectors()
    length, total = scores.dtype.type(length), 0.0
    for i in range(len(scores)):
        margin = _margin(signs[i], f32(scores[i] + length * change[i]))
        odds = _lesser_odds(margin, scores.itemsize)
        ratio = odds / (f32(2) + odds)  # log(1 + odds) = 2·atanh(ratio)
        total += ratio * _polynomial(_ATANH, ratio * ratio) - min(margin, f32(0))
    return total


@step
def _margin(sign: np.float32, score: np.float32) -> np.float32:
    return sign * score if sign else f32(_CERTAIN_64)  # an absent row


@step
def least_loss(itemsize: int) -> float:
    return math.exp(-(_CERTAIN_32 if itemsize == 4 else _CERTAIN_64))


@step
def _lesser_odds(margin: float, itemsize: int) -> float:
    """exp(-|margin|), in a form that LLVM can vectorise."""
    certain = f32(_CERTAIN_32 if itemsize == 4 else _CERTAIN_64)
    power = (certain if abs(margin) > certain else abs(margin)) * f32(-1 / math.log(2))
    whole = np.rint(power)
    bits = np.int32(f32(whole + _EXPONENT_IN_LOW_BITS).view(np.int32) << 23)
    return _polynomial(_EXP2, power - whole) * bits.view(f32)


@step
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total
