"""The choice of method. Each hands over to a more careful one.

first   L-BFGS on an int16 or float32 copy, from the fit to a sample if the problem is very tall
wide    the same problem on m features that span the rows, where that is the quicker way
swap    without a penalty, L-BFGS on the same copy, with nearly dependent columns swapped
other   L-BFGS on a float32 copy, and its swap, if the first was not; then in float64
huge    the same again without a few rows, if their values dwarf the rest
"""

import math
from dataclasses import replace

import numpy as np

from fitbench import Array

from .._kernels.logistic_loss import Point
from .._kernels.one_hot import one_hot_sets
from ..logistic_goal import Goal, base_rates
from ..logistic_null import NullSpace
from ..logistic_outliers import Fit, Layer, free_from, huge_rows, margins_of
from .copies import fastest_copy
from .descent import Descent
from .design import Columns, Design
from .floats import DoubleDesign
from .rounded import RoundedDesign
from .sampling import evenly
from .swap import Swap
from .wide import RowSpace

_WARM_SHARE = 1 / 8  # of the rows, in the fit that starts a tall problem
_AMPLE = 3000  # rows for each feature, with which that fit comes nearer than a step or two
_FLAT = 1e-5  # a penalty, beside a column's sum of squares
_HUGE_VALUE = 1e9  # many rows may share it, and then none stands out
_HUGE_SCORE, _STRAYED = 1e5, 1e-3
_CERTAIN = 20  # a margin at which a row's loss is nothing


def fit(X: Array, signs: Array, goal: Goal, refit: Fit) -> Layer:
    """`refit` takes the problems that this one is turned into."""
    design, wide = fastest_copy(X, len(signs), goal), X.shape[1] > len(X)
    null = _known_null_space(X, signs, goal, design.columns)
    guess = _fit_to_sample(design, signs, goal, null) if _needs_head_start(design, signs) else None
    other = RowSpace.cost(*X.shape) if wide else 0
    descent, arrived = _descend(design, signs, goal, null, guess, other)
    if not arrived and (layer := _fit_with_swap(X, design, descent, goal)):
        return layer
    if not arrived and not wide and isinstance(design, RoundedDesign):
        del design
        arrived = descent.resume(design := fastest_copy(X, len(signs), goal, may_round=False))
        if not arrived and (layer := _fit_with_swap(X, design, descent, goal)):
            return layer
    if not arrived or _has_strayed(descent.point, X, design.columns):
        design, guess = DoubleDesign(X, design.columns, design.find_outliers), descent.point.weights
        if wide:
            layer = _fit_in_row_space(design, signs, goal, refit)
            return _freed(layer, X, design, signs, goal, refit)
        del descent
        descent, arrived = _descend(design, signs, goal, null, guess)
    if not arrived:  # float32 may have led it astray
        descent = _descend(design, signs, goal, null)[0]
    layer = goal.layer(descent.point.weights, design.columns.centre)
    return _freed(layer, X, design, signs, goal, refit)


def _known_null_space(X: Array, signs: Array, goal: Goal, columns: Columns) -> NullSpace:
    """With the sets of one-hot columns, if the penalty leaves those too flat to be ignored."""
    null, (m, d) = NullSpace(X, signs, goal.intercept), X.shape
    is_flat = goal.intercept and m > d and goal.l2 < _FLAT * m * columns.variance.sum() / d
    if is_flat and len(sets := one_hot_sets(X, columns.shift, columns.offset, columns.variance)):
        if isinstance(goal.holds, np.ndarray):  # the rest of a set is null on the rows present
            sets[:, goal.holds > 0] = 0
            sets = sets[sets.any(axis=1)]
        null.start_from(sets)
    return null


def _freed(layer: Layer, X: Array, design: Design, signs: Array, goal: Goal, refit: Fit) -> Layer:
    """From any huge rows. The search is spared where nothing points to one."""
    peaks = design.columns.peaks[1:]
    if isinstance(design, RoundedDesign) or not (len(design.outliers) or peaks.max() > _HUGE_VALUE):
        return layer
    return free_from(huge_rows(X, peaks), layer, X, signs, goal, refit)


def _has_strayed(point: Point, X: Array, columns: Columns) -> bool:
    """Whether a huge value has made float32 lose track of the margin of a row that counts."""
    if not _may_stray(point, columns):
        return False
    true = margins_of(Goal.layer(point.weights, columns.centre), X, point.signs)
    kept = point.scores * point.signs
    return bool(((np.abs(true - kept) > _STRAYED) & (np.minimum(true, kept) < _CERTAIN)).any())


def _may_stray(point: Point, columns: Columns) -> bool:
    return bool((np.abs(point.weights) @ columns.peaks).max() > _HUGE_SCORE)


def _fit_with_swap(X: Array, design: Design, stuck: Descent, goal: Goal) -> Layer | None:
    if (swap := Swap.of(X, design, stuck.null, stuck.point.weights, goal)) is None:
        return None
    goal = replace(goal, holds=0.0)  # a column that was constant may no longer be
    if report := goal.report:
        goal = replace(goal, report=lambda *layer: report(*swap.undo(*layer)))
    signs = stuck.point.signs
    none = NullSpace(X[:0], signs, goal.intercept)  # those of X no longer hold
    descent, arrived = _descend(swap.design, signs, goal, none, swap.weights)
    if not arrived or _may_stray(descent.point, swap.design.columns):
        return None
    return swap.undo(*goal.layer(descent.point.weights, swap.design.columns.centre))


def _fit_in_row_space(design: Design, signs: Array, goal: Goal, refit: Fit) -> tuple[Array, Array]:
    if not (present := signs[0] != 0).all():  # the others' directions would be only rounding
        design, signs = replace(design, matrix=design.matrix[present]), signs[:, present]
    space = RowSpace.of(design, goal.l2)
    sound: list[Array] = []  # the last layer that the coordinates can bear

    def report(coef: Array, intercept: Array) -> None:
        if space.can_bear(coef):
            sound[:] = coef.copy(), intercept
        if goal.report:
            goal.report(*space.expand(coef, intercept))

    layer = refit(space.coordinates, signs, replace(goal, holds=0.0, report=report))
    return space.expand(*(sound if sound and not space.can_bear(layer[0]) else layer))


def _descend(
    design: Design,
    signs: Array,
    goal: Goal,
    null: NullSpace,
    guess: Array | None = None,
    other: float = 0,
) -> tuple[Descent, bool]:
    """L-BFGS, from `guess` if that beats zero weights.

    other: the cost of another method, to which it hands over if that would be quicker.
    """
    m, d = design.shape
    ridge = goal.ridge(d)
    ridge[1:] += design.columns.hold
    if guess is not None:
        descent = Descent(Point(guess, design.scores(guess), signs, ridge, goal.l2), goal, null)
        if descent.point.objective() < signs.size * math.log(2):
            return descent, descent.run(design, warm=True)
    weights = base_rates(signs, d, goal.intercept)
    scores = weights[:, :1].astype(design.dtype).repeat(m, axis=1)
    descent = Descent(Point(weights, scores, signs, ridge, goal.l2), goal, null)
    return descent, descent.run(design, warm=False, other=other)


def _needs_head_start(design: Design, signs: Array) -> bool:
    """With two classes and independent features, a step usually gains more than a sample."""
    m, d = design.shape
    if not _is_large(design, signs):
        return False
    return len(signs) > 1 or m > _AMPLE * d or not design.columns.look_independent


def _is_large(design: Design, signs: Array) -> bool:
    """Whether a sample would still have plenty of rows, even of the rarest class."""
    m, d = design.shape
    if len(signs) * m * (d + 20) <= 2e6 or _WARM_SHARE * m <= 10 * d:
        return False
    rarest = (m - np.abs(signs.sum(axis=1)).max()) / 2
    return bool(_WARM_SHARE * rarest > 5 * d)


def _fit_to_sample(design: Design, signs: Array, goal: Goal, null: NullSpace) -> Array | None:
    """Rough weights, from a share of the rows."""
    rows, d = evenly(design.shape, _WARM_SHARE), design.shape[1]
    # A sample's optimum is itself about d / rows from the whole's, so stop near that.
    rough = Goal(goal.l2 * _WARM_SHARE, goal.intercept, d / len(rows), goal.holds, certain=False)
    design, signs = design.subset(rows), signs.take(rows, axis=1)
    guess = _fit_to_sample(design, signs, rough, null) if _is_large(design, signs) else None
    descent, arrived = _descend(design, signs, rough, null, guess)
    return descent.point.weights if arrived else None
