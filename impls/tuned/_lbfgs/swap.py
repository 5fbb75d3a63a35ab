"""Columns that the others nearly explain are swapped, in the copy, for what is left of them.

That remainder is scaled up, so int16 or float32 can fit what would otherwise need float64. The
scores that can be reached stay the same. A penalty would not, so this is only for λ = 0.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fitbench import Array

from .._kernels.objections import objectors
from .._kernels.relations import relations_in, remainders, sample_terms
from ..logistic_goal import Goal
from ..logistic_null import NullSpace
from ..logistic_outliers import Layer
from .copies import fastest_copy
from .design import Columns, Design
from .floats import SparseDesign
from .outlying import no_rows

_UNEXPLAINED = 1e-4  # of a column's squares
_ROWS_PER_FEATURE = 8
_MOST = 1 / 6  # of the features, as their remainders are held in float64


@dataclass(frozen=True)
class Swap:
    """In `design`, column features[k] of X has given way to X·recipes[k]."""

    design: Design
    features: Array
    recipes: Array  # (r, d); zero where only rounding is left
    weights: Array  # which give about the scores that were reached before

    @classmethod
    def of(
        cls, X: Array, design: Design, null: NullSpace, weights: Array, goal: Goal
    ) -> Self | None:
        """None if it would not help. Otherwise the matrix of `design` is overwritten."""
        (m, d), old = X.shape, design.columns
        if goal.l2 or m <= d or len(design.outliers) or isinstance(design, SparseDesign):
            return None
        if not len(used := null.involved):
            return None
        features, relations, shift, exact = _near_relations(null, used)
        if exact.all() or len(features) > 1 + _MOST * d:
            return None
        recipes, weights = np.zeros((len(features), d)), weights.copy()
        recipes[:, used] = relations
        weights[:, 1:] -= weights[:, 1 + features] @ recipes
        recipes[exact] = relations[exact] = 0
        left = remainders(X, used, shift, relations)
        if len((alone := fastest_copy(left, 1, goal, may_round=False)).outliers):
            return None
        new = alone.columns
        like_the_old = np.sqrt(old.variance[features] / np.where(exact, 1, new.variance))
        scales = design.overwrite(features, left - new.shift, like_the_old)
        hold = exact * m * old.variance[features]
        columns = _spliced(old, features, new, relations @ shift, scales, hold)
        design = replace(design, columns=columns, find_outliers=no_rows)
        return cls(design, features, recipes * scales[:, None], weights)

    def undo(self, coef: Array, intercept: Array) -> Layer:
        """The layer for X."""
        kept = coef.copy()
        kept[:, self.features] = 0
        return kept + coef[:, self.features] @ self.recipes, intercept


class _Relations(NamedTuple):
    features: Array  # (r,): those that are explained
    coefficients: Array  # (r, used): 1 for the feature explained, and 0 for the other such
    shift: Array  # (used,)
    exact: Array  # (r,)


def _near_relations(null: NullSpace, used: Array) -> _Relations:
    """From a sample of the rows. Only their exactness has to hold for all."""
    X, intercept = null.X, null.intercept
    rows = np.arange(0, len(X), max(len(X) // (_ROWS_PER_FEATURE * len(used) + 64), 1))
    terms, shift = sample_terms(X, rows, used, intercept)
    mean = terms[:-1].mean(axis=1) * intercept  # so that the intercept is never explained
    terms[:-1] -= mean[:, None]
    explained, relations = relations_in(terms, intercept, _UNEXPLAINED)
    mixed = np.count_nonzero(relations[:, :-1], axis=1) > 1
    explained, relations = explained[mixed], relations[mixed]
    relations /= relations[:, explained].diagonal()[:, None]
    exact = objectors(X, null.signs, used, shift + mean, relations)[1] == 0
    return _Relations(used[explained], relations[:, :-1].copy(), shift + mean, exact)


def _spliced(
    old: Columns, features: Array, new: Columns, level: Array, scales: Array, hold: Array
) -> Columns:
    """`old`, in which these features are now (new + level)·scales."""

    def put(values: Array, fresh: Array) -> Array:
        out = values.copy()
        out[-len(old.shift) :][features] = fresh
        return out

    return replace(
        old,
        shift=put(old.shift, (new.shift + level) * scales),
        offset=put(old.offset, new.offset * scales),
        centre=put(old.centre, (new.centre + level) * scales),
        variance=put(old.variance, new.variance * scales**2),
        hold=put(old.hold, hold),
        peaks=put(old.peaks, new.peaks[1:] * scales),
        spike_limits=put(old.spike_limits, new.spike_limits * scales),
        X=None,
    )
