"""How far each class may still be from its optimum.

The gap is about gᵀH⁻¹g / 2, so anything that understates H overstates it. L-BFGS's own estimate
misses flat directions that it has not yet met. The penalty misses none; nor does a sampled
Hessian, once it is discounted for the curvature lost since.
"""

import numpy as np

from fitbench import Array

from .design import Design
from .hessian import Hessians
from .loss import Point
from .schedule import WEAK

_SAMPLING = 4  # by so much a sample may overstate the Hessian
# While an outlier's margin still grows, its curvature can make the gap look this much too small.
_HIDDEN = 1e4, 1e6
_FAINTEST = 1e-8  # where it can, the search for that ends at this gap: further on lies rounding


def gap_bound(
    design: Design,
    point: Point,
    gradient: Array,
    hessians: Hessians | None,
    objective: Array,
    estimate: Array,
    allowed: float,
) -> Array:
    """(k,). It is made as tight as it can be only where that may bring it within `allowed`."""
    gap = objective  # which settles a class that has been separated
    if hessians:
        gap = np.fmin(gap, _by_hessians(design, point, gradient, hessians, estimate, allowed))
    return gap if gap.sum() <= allowed else _by_penalty(design, point, gradient, gap, allowed)


def _by_hessians(
    design: Design,
    point: Point,
    gradient: Array,
    hessians: Hessians,
    estimate: Array,
    allowed: float,
) -> Array:
    fading = hessians.sampled / point.curvature
    faded = np.maximum(fading.max(axis=1), 1).astype(np.float64)
    # Curvature that is fading fast, as an outlier's does, has further to fall.
    to_come = np.exp(faded - 1)
    left_out = 1 + WEAK * (len(hessians.columns) < gradient.shape[1])
    slack = _SAMPLING * faded * to_come * left_out
    if not (slack * estimate <= allowed).any():
        return np.full(len(slack), np.inf)
    hessians.apply(newton := gradient.copy(), np.arange(len(gradient)))
    bound = slack * np.maximum(np.vecdot(gradient, newton) / 2, estimate)
    # It is trusted only if a Newton step would move no margin in the Hessian by much.
    if len(near := np.flatnonzero(bound <= allowed)):
        moves = design.scores(newton[near])
        moves *= fading[near]  # curvature lost since would lengthen the step
        steady = np.abs(moves, out=moves).max(axis=1) < 0.5
        bound[near] *= np.where(steady, 1, np.clip(allowed / _FAINTEST, *_HIDDEN))
    return bound


def _by_penalty(
    design: Design, point: Point, gradient: Array, known: Array, allowed: float
) -> Array:
    """The intercept has no penalty. Eliminating it moves the slopes by its own, times the rows'
    mean under their curvature. That mean costs a product, so a limit on it is tried first."""
    level, slopes = gradient[:, 0], gradient[:, 1:]

    def bound(length: Array) -> Array:
        return np.fmin(known, (length**2 / point.ridge[-1] + level**2 / point.mass) / 2)

    length = np.sqrt(np.vecdot(slopes, slopes))
    if (gap := bound(length)).sum() > allowed or not design.columns.intercept:
        return gap
    farthest = np.sqrt(design.shape[0] * design.columns.variance.sum() / (4 * point.mass))
    if (gap := bound(length + np.abs(level) * farthest)).sum() <= allowed:
        return gap
    slopes = slopes - (level / point.mass)[:, None] * design.pull_back(point.curvature)[:, 1:]
    return bound(np.sqrt(np.vecdot(slopes, slopes)))
