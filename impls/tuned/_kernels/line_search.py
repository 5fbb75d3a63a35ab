"""The search along a line. Scores are linear in the weights, so it needs no pass over X."""

import math

from fitbench import Array

from . import kernel, step
from .logistic_loss import Point, along, least_loss, loss_along
from .loops import add_multiple, dot
from .vectors import use_widest_vectors

_FLAT = 0.06  # a search ends where the slope has fallen to this share
_FAR = 5  # a move of the margins, over which the loss is nothing like a quadratic
# A row far on the wrong side has no curvature to stop a step whose size would swamp the weights.
_FARTHEST = 1e10  # of all margins together, in the first trial
_PATIENT_TRIALS, _MAX_TRIALS = 6, 40


def line_search(
    point: Point, classes: Array, gradient: Array, direction: Array, change: Array
) -> None:
    """Move each of `classes` to near its lowest point along `direction`, which becomes the step.

    `change` is what one unit of `direction` adds to the scores. Both have a row for each of
    `classes`, and so has `point.residual` afterwards.
    """
    rows = point.signs, point.scores, point.residual, point.curvature, point.totals
    search_all(classes, point.weights, point.ridge, point.tilt, gradient, direction, change, *rows)


@kernel
def search_all(
    classes: Array,
    weights: Array,
    ridge: Array,
    tilt: Array,
    gradient: Array,
    direction: Array,
    change: Array,
    signs: Array,
    scores: Array,
    residual: Array,
    curvature: Array,
    totals: Array,
) -> None:
    mass, fallen, bends = totals[0], totals[1], totals[2]
    for at, k in enumerate(classes):
        lean = stiffness = 0.0  # the slope and bend of all but the loss
        for j in range(len(ridge)):
            lean += direction[at, j] * (ridge[j] * weights[k, j] + tilt[k, j])
            stiffness += ridge[j] * direction[at, j] * direction[at, j]
        rows = signs[k], scores[k], change[at], residual[at], curvature[k]
        slope = dot(gradient[k], direction[at])
        length, bend, mass[k] = _search(slope, lean, stiffness, *rows)
        bends[k] = bend * length**2
        fallen[k] -= slope * length  # a convex function lies above its tangent
        add_multiple(scores[k], scores.dtype.type(length), change[at])
        for j in range(len(ridge)):
            direction[at, j] *= length
            weights[k, j] += direction[at, j]


@step
def _search(
    first_slope: float,
    lean: float,
    stiffness: float,
    signs: Array,
    scores: Array,
    change: Array,
    residual: Array,
    curvature: Array,
) -> tuple[float, float, float]:
    """The length, and the bend and the mass there, by Newton's method inside a bracket.

    Late in a fit, its first trial is accepted.
    """
    use_widest_vectors()
    first_bend = moves = change.dtype.type(0)
    for i in range(len(change)):
        first_bend += curvature[i] * change[i] * change[i]
        moves += abs(change[i])
    first_bend += stiffness
    endless = moves * least_loss(scores.itemsize)  # the slope that rows keep, however certain
    length, low, high = min(-first_slope / first_bend, _FARTHEST / moves), 0.0, math.inf
    for trial in range(_MAX_TRIALS + 1):
        last = trial == _MAX_TRIALS or not first_slope < 0
        length = low if last else length
        slope, bend, mass = along(signs, scores, change, length, residual, curvature)
        slope, bend = slope + lean + length * stiffness, bend + stiffness
        settled = _FLAT * first_slope - endless <= slope <= -_FLAT * first_slope
        # Far past the minimum the line can be flat too. The objective tells, at a price.
        if settled and slope > 0 and (2 * bend < first_bend or bend * length**2 > _FAR**2 * mass):
            rise = loss_along(signs, scores, change, length) - loss_along(
                signs, scores, change, 0.0
            )
            settled = not rise + length * (lean + length * stiffness / 2) > 0
        if settled or last:
            break
        low, high = (length, high) if slope < 0 else (low, length)
        # Down an exponential wall Newton's method creeps, so in time it must take turns.
        creeping = trial >= _PATIENT_TRIALS and trial % 2 == 1
        length = _bracketed(math.nan if creeping else length - slope / bend, low, high)
    return length, bend, mass


@step
def _bracketed(guess: float, low: float, high: float) -> float:
    """`guess` if it is inside the bracket and no wild leap; else a point that is."""
    middle = min(math.sqrt(low * high), 10 * low) if low > 0 else high / 4
    return guess if low < guess < min(high, 4 * middle) else middle
