"""What rounding A to int16 at random adds to the summed objective of least squares.

The errors E are independent, and those of column j have a variance of at most sⱼ. They change the
gradient by Eᵀ·r, the residuals r by E·v, and G by about m·diag(s). So on average the excess is

    ‖r‖²·Σ sⱼ·G⁻¹ⱼⱼ  +  n·Σ sⱼ·vⱼ²  +  ‖G⁻¹‖·‖m·s∘v‖²

or less. Where G has flat directions, this is far under what errors of any pattern could add.
"""

import math

import numpy as np

from fitbench import Array

from ..linear_cholesky import Factor
from . import kernel, step
from .loops import add_multiple, dot
from .products import add_strip, address, padded, times_transpose
from .single_factor import SingleFactor
from .tiles import HEIGHT
from .vectors import LANES

_TAIL = 12  # standard deviations over √2: a sum of squared normals is beyond it 3 times in 10,000
_DEAREST = 6  # n² over m; beyond it, G⁻¹ costs much of a pass over X
_FLOAT32 = 1e-7  # the error that float32 adds to an entry of G, were its diagonal 1


def dither_excess(
    factor: Factor, variances: Array, rows: int, change: Array, gain: float, rounded: float
) -> float:
    """A bound on the excess after a `change` to v that gained so much.

    It is infinite where a pass would tell more cheaply, or where the first change shows that EᵀE
    may have bent G.

    variances: s, of each column of A and then of t.
    rounded: ‖t‖² if the right side was rounded too, else 0.
    """
    assert isinstance(factor, SingleFactor)
    if len(change) ** 2 > _DEAREST * rows:
        return math.inf
    room = padded(2 * len(factor.upper) + 1, factor.upper.shape[1])
    facts = factor.upper, factor.lengths, factor.inverse_norm, variances, rows
    return float(_excess(room, *facts, change, abs(rounded - gain), rounded))


@kernel
def _excess(
    room: Array,
    upper: Array,
    lengths: Array,
    inverse_norm: float,
    variances: Array,
    rows: int,
    change: Array,
    misfit: float,
    rounded: float,
) -> float:
    n, size, bend = len(change), rounded, 0.0
    moved = variances[n] * (rounded > 0)
    for j in range(n):
        size += (change[j] * lengths[j]) ** 2
        moved += variances[j] * change[j] ** 2
        bend += (rows * variances[j] * change[j] / lengths[j]) ** 2
    spreads = room[2 * n]  # of the gradient's errors, over ‖r‖ and the columns' lengths
    for j in range(n):
        spreads[j] = math.sqrt(variances[j] / lengths[j] ** 2 + _FLOAT32**2 * size / misfit)
    reach = _reach(room[:n], room[n : 2 * n], upper, spreads)
    if not rounded:
        reach *= n  # a correction comes from these very errors, and can be in line with them
    elif not rows * reach <= 1:
        return math.inf
    return reach * misfit + 2 * (n * moved + inverse_norm * bend)  # these vary far less


@step
def _reach(lower: Array, square: Array, upper: Array, spreads: Array) -> float:
    """What eᵀ·(UᵀU)⁻¹·e seldom exceeds, for independent errors e. This uses up their `spreads`."""
    n = len(upper)
    for first in range(0, n, HEIGHT):  # lower = U⁻ᵀ·diag(spreads)
        part = slice(first, min(first + HEIGHT, n))
        left = lower[:, : -(-part.stop // LANES) * LANES]
        add_strip(left[part], upper[:first, part].T, left[:first], -1.0, (address(upper), 0))
        for i in range(first, part.stop):
            row, scale = lower[i, : left.shape[1]], np.float32(1) / upper[i, i]
            row[i] = spreads[i]
            for above in range(first, i):
                add_multiple(row, -upper[above, i], lower[above])
            for j in range(len(row)):
                row[j] *= scale
    spreads.fill(0)
    times_transpose(square, lower, spreads, lower)
    mean = scatter = 0.0
    for i in range(n):
        mean, scatter = mean + square[i, i], scatter + dot(square[i], square[i])
    return mean + _TAIL * math.sqrt(scatter)
