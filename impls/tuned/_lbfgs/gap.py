"""How far each class may still be from its optimum.

The gap is about gᵀH⁻¹g / 2, so anything that understates H overstates it. L-BFGS's own estimate
misses flat directions that it has not yet met. The penalty misses none; nor does a sampled
Hessian, once it is discounted for the curvature lost since.
"""

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.logistic_loss import Point
from .._kernels.loops import dot
from .design import Design
from .hessian import SAMPLING, Hessians, faded
from .memory import Memory
from .schedule import WEAK

f32 = np.float32
# While an outlier's margin still grows, its curvature can make the gap look this much too small.
_HIDDEN = 1e4, 1e6
_FAINTEST = 1e-8  # where it can, the search for that ends at this gap: further on lies rounding
_STEADY = 0.5  # a margin's move
_LEVEL_SHARE = 1 / 30  # of the penalty's bound, that the intercept may add


def gap_bound(
    design: Design, point: Point, memory: Memory, hessians: Hessians | None, allowed: float
) -> Array:
    """(k,). It is made as tight as it can be only where that may bring it within `allowed`."""
    gap, gradient = point.objectives, memory.gradient  # that settles a class that is separated
    if hessians:
        by_hessians = _by_hessians(design, point, gradient, hessians, memory.estimates, allowed)
        gap = np.fmin(gap, by_hessians)
    return by_penalty(design, point, gradient, gap, allowed) if point.l2 else gap.copy()


def _by_hessians(
    design: Design,
    point: Point,
    gradient: Array,
    hessians: Hessians,
    estimate: Array,
    allowed: float,
) -> Array:
    lost, bound = faded(hessians.sampled, point), np.empty(len(gradient))
    slack = SAMPLING * (1 + WEAK * (len(hessians.columns) < gradient.shape[1]))
    if not _discount(bound, lost, slack, estimate, allowed):
        return bound * estimate  # which says how far off it is
    hessians.apply(newton := gradient.copy(), np.arange(len(gradient)))
    # It is trusted only if a Newton step would move no margin in the Hessian by much.
    near = np.empty(len(bound), np.intp)
    facts = lost, design.columns.peaks, estimate, hessians.diagonal
    if len(near := near[: _by_newton(bound, near, gradient, newton, *facts, allowed)]):
        moves = design.scores(newton[near])
        hidden = min(max(allowed / _FAINTEST, _HIDDEN[0]), _HIDDEN[1])
        _distrust(bound, hidden, near, moves, hessians.sampled, point.curvature)
    return bound


@kernel
def _discount(out: Array, faded: Array, slack: float, estimate: Array, allowed: float) -> bool:
    """By how much each Hessian may overstate. Returns whether any bound can then be `allowed`."""
    hope = False
    for k in range(len(out)):
        # Curvature that is fading fast, as an outlier's does, has further to fall.
        out[k] = slack * faded[k] * np.exp(faded[k] - 1)
        hope |= out[k] * estimate[k] <= allowed
    return hope


@kernel
def _by_newton(
    bound: Array,
    unsure: Array,
    gradient: Array,
    newton: Array,
    faded: Array,
    peaks: Array,
    estimate: Array,
    diagonal: Array,
    allowed: float,
) -> int:
    """Turn the discounts in `bound` into bounds. Lists the classes whose moves need a look."""
    count = 0
    for k in range(len(bound)):
        bound[k] *= np.maximum(dot(gradient[k], newton[k]) / 2, estimate[k])
        farthest = 0.0
        for j in range(len(peaks)):
            farthest += abs(newton[k, j]) * peaks[j]
            # One sampled row with a rare feature stands for many, and overstates its curvature.
            bound[k] = max(bound[k], gradient[k, j] ** 2 * diagonal[k, j] / 2)
        unsure[count] = k
        count += bound[k] <= allowed and not faded[k] * farthest < _STEADY
    return count


@kernel
def _distrust(
    bound: Array, hidden: float, classes: Array, moves: Array, sampled: Array, curvature: Array
) -> None:
    for at, k in enumerate(classes):
        steady = True
        for i in range(moves.shape[1]):  # curvature lost since would lengthen the step
            steady &= abs(moves[at, i]) * sampled[k, i] < curvature[k, i] * f32(_STEADY)
        bound[k] *= 1 if steady else hidden


def by_penalty(
    design: Design, point: Point, gradient: Array, known: Array, allowed: float
) -> Array:
    """The intercept has no penalty. Eliminating it moves the slopes by its own, times the rows'
    mean under their curvature. That mean costs a product, so a limit on it is tried first."""
    gap, rest = np.empty(len(known)), (known, point.mass, point.l2)
    if _limit(gap, gradient, *rest, point.curvature, design.columns.variance, allowed):
        mean = design.pull_back(point.curvature) / point.mass[:, None]
        mean[:, 0] = 0
        _write_bound(gap, gradient - gradient[:, :1] * mean, *rest)
    return gap


@kernel
def _write_bound(gap: Array, gradient: Array, known: Array, mass: Array, l2: float) -> float:
    """For a mean of zero. Returns the sum."""
    for k in range(len(gap)):
        gap[k] = np.fmin(_bound(gradient[k], 0.0, mass[k], l2), known[k])
    return gap.sum()


@kernel
def _limit(
    gap: Array,
    gradient: Array,
    known: Array,
    mass: Array,
    l2: float,
    curvature: Array,
    variance: Array,
    allowed: float,
) -> bool:
    """The same for the farthest mean. Returns whether knowing the mean could end the fit.

    The rows are centred, so only uneven curvature moves it. A cap evens that, and understates H.
    """
    if not _write_bound(gap, gradient, known, mass, l2) <= allowed:
        return False
    m = curvature.shape[1]
    for k in range(len(gap)):
        cap = f32(min(gradient[k, 0] ** 2 / (2 * m * _LEVEL_SHARE * gap[k] + 1e-300) + 1e-20, 0.25))
        capped = lacking = f32(0)
        for i in range(m):
            capped += min(curvature[k, i], cap)
            lacking += max(cap - curvature[k, i], f32(0))
        farthest = np.sqrt(variance.sum() * lacking / capped)
        gap[k] = np.fmin(_bound(gradient[k], farthest, capped, l2), known[k])
    return bool(gap.sum() > allowed)


@step
def _bound(gradient: Array, mean: float, mass: float, l2: float) -> float:
    """For a mean of this length."""
    level, slopes = gradient[0], gradient[1:]
    length = np.sqrt(dot(slopes, slopes)) + abs(level) * mean
    return float(length**2 / l2 + level**2 / mass) / 2
