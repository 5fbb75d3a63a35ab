"""Rows with a huge value, such as 1e20 for "missing", which no precision can fit beside the rest.

Once such a row's loss is nothing, its curvature still holds its feature's weight near zero. So the
class is fitted again without it. If that fit puts it far on its own side, it is the optimum, as to
leave out rows can only lower the objective.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fitbench import Array

from .logistic_goal import Goal

Layer = tuple[Array, Array]  # coefficients and intercepts
Fit = Callable[[Array, Array, Goal], Layer]

_HUGE = 1e5  # times a column's usual distance from its median
_SAMPLED_ROWS, _TRIES = 32, 3
_FADED, _FREE = 12, 100  # margins, between which a row may be holding a weight back


def huge_rows(X: Array, peaks: Array) -> Array:
    """`peaks` limit the distance of each column's values from their mean."""
    sample, found = X[:: 1 + len(X) // _SAMPLED_ROWS], np.zeros(len(X), bool)
    least = np.abs(np.diff(sample, axis=0)).min(axis=0, initial=np.inf)  # spares most medians
    for j in np.flatnonzero(peaks > _HUGE * np.where(least > 0, least, 1)):
        distances = np.abs(X[:, j] - np.median(X[:, j]))
        if distances.any():  # of just two, the usual one is the lesser
            found |= distances > _HUGE * np.quantile(distances[distances > 0], 0.5, method="lower")
    return np.flatnonzero(found)


def free_from(rows: Array, layer: Layer, X: Array, signs: Array, goal: Goal, fit: Fit) -> Layer:
    """`layer`, with each class that these rows held back fitted without them."""
    if not (len(rows) and goal.may_drop_rows):
        return layer
    coef, intercept = layer[0].copy(), layer[1].copy()
    goal = replace(goal, report=None, may_drop_rows=False)
    for k, margins in enumerate(margins_of(layer, X[rows], signs[:, rows])):
        faded = margins > _FADED
        aside = rows[faded] if (margins[faded] < _FREE).any() else rows[:0]
        for _ in range(_TRIES):
            if not 0 < len(aside) < len(X):
                break
            trial = fit(np.delete(X, aside, 0), np.delete(signs[k], aside)[None], goal)
            free = margins_of(trial, X[aside], signs[k, aside])[0] > _FREE
            if free.all():
                coef[k], intercept[k] = trial[0][0], trial[1][0]
                break
            aside = aside[free]  # the others are rightly holding it
    return coef, intercept


def margins_of(layer: Layer, X: Array, signs: Array) -> Array:
    return np.asarray((layer[0] @ X.T + layer[1][:, None]) * signs)
