"""Features that give the label away wherever they leave their usual level, as a rare category may.

Without a penalty, such a weight grows without end, and the loss of its rows falls to nothing. No
other row feels it. So the class is fitted as if those rows were absent, which a sign of 0 stands
for. The weight is held at zero meanwhile, and set afterwards.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from fitbench import Array

from .logistic_goal import Goal
from .logistic_outliers import Fit, Layer, margins_of

_CERTAIN = 30  # a margin at which a row's loss is nothing


class Telltale(NamedTuple):
    feature: int
    level: float
    side: float  # the sign of its weight
    rows: Array  # that are off that level

    @classmethod
    def of(cls, X: Array, feature: int, level: float, side: float) -> Self:
        return cls(feature, level, side, np.flatnonzero(X[:, feature] != level))

    def settle(self, layer: Layer, X: Array, signs: Array) -> None:
        """Move one class's weight just far enough to leave these rows no loss."""
        lacking = _CERTAIN - margins_of(layer, rows := X[self.rows], signs[self.rows])[0]
        move = self.side * (lacking / np.abs(rows[:, self.feature] - self.level)).max()
        layer[0][0, self.feature] += move
        layer[1][0] -= move * self.level


def fit_around_telltales(X: Array, signs: Array, goal: Goal, fit: Fit) -> Layer | None:
    """None if there are none."""
    from ._kernels.telltales import find_telltales

    if not (found := find_telltales(X, signs, goal.intercept)):
        return None
    levels, sides = found
    layer = np.zeros(sides.shape), np.zeros(len(signs))

    def store(k: int, telltales: list[Telltale], coef: Array, intercept: Array) -> None:
        own = layer[0][k : k + 1], layer[1][k : k + 1]
        own[0][:], own[1][:] = coef, intercept
        for telltale in telltales:
            telltale.settle(own, X, signs[k])
        if goal.report:
            goal.report(*layer)

    for k, side in enumerate(sides):
        telltales = [Telltale.of(X, j, levels[j], side[j]) for j in side.nonzero()[0].tolist()]
        present, keep = signs[k : k + 1].copy(), partial(store, k, telltales)
        holds = np.zeros(len(side))
        for feature, level, _, rows in telltales:
            present[0, rows], holds[feature] = 0, np.square(X[rows, feature] - level).sum()
        watched = replace(goal, holds=holds, report=keep if goal.report else None)
        keep(*(fit(X, present, watched) if present.any() else (layer[0][k], layer[1][k])))
    return layer
