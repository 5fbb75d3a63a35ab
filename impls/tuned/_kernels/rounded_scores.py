"""Scores from the int16 copy, and a product that depends on them in the same read.

The weights are rounded too, to so few bits that no int32 sum overflows.
"""

import numpy as np

from fitbench import Array

from . import kernel, step
from .casts import TINY, TOP
from .loops import dot, of_rank, rank
from .products import padded, staggered, whole_vectors
from .round_trip import TRIP_ROWS, round_trip
from .vectors import LANES

f32 = np.float32
_ROWS_IN_FLOAT32 = 63 * TRIP_ROWS  # with an even factor, the streams would collide in the cache


def room_to_foresee(m: int, d: int) -> tuple[Array, ...]:
    """The last arguments of `foresee`: the forecast, its product, and scratch."""
    width = whole_vectors(d, np.int16)
    spare = padded(5, staggered(max(width, _ROWS_IN_FLOAT32)), zeroed=False)
    thin = padded(width + TRIP_ROWS, dtype=np.int16)
    return np.empty(m, f32), np.empty(d), spare, thin[:width], thin[width:].view(np.int32)


@kernel
def foresee(
    change: Array,
    step: Array,
    residual: Array,
    curvature: Array,
    paid: Array,
    logistic: bool,
    X: Array,
    units: Array,
    offset: Array,
    intercept: bool,
    forecast: Array,
    product: Array,
    spare: Array,
    thin: Array,
    pairs: Array,
) -> None:
    """Writes these, the second of them rounded:

    change   = A·step
    forecast = (residual - curvature ∘ change) ∘ units - paid
    product  = forecast·X

    If `logistic`, the residual follows the sigmoid, by Padé's quadratic approximation of exp.
    """
    grain, bias = round_weights(thin, step, offset, intercept, spare[0])
    product.fill(0)
    for start in range(0, len(X), _ROWS_IN_FLOAT32):
        rows = slice(start, start + _ROWS_IN_FLOAT32)
        unit, now, bend, past = units[rows], residual[rows], curvature[rows], paid[rows]
        for i in range(len(unit)):
            spare[0, i], spare[1, i] = unit[i] * grain, now[i] * unit[i] - past[i]
        for i in range(len(unit)):
            spare[2, i] = -bend[i] * unit[i]
            spare[3, i] = (np.copysign(f32(0.5), now[i]) - now[i]) * f32(logistic)
        for given in range(4):
            spare[given, len(unit) : len(unit) + TRIP_ROWS].fill(0)
        round_trip(spare[4], spare, pairs, thin, X[rows], bias, f32(logistic / 12))
        moves, out = change[rows], forecast[rows]
        for i in range(len(unit)):
            moves[i], out[i] = spare[0, i], spare[1, i]
        for j in range(len(product)):
            product[j] += spare[4, j]


@step
def round_weights(
    out: Array, layer: Array, offset: Array, intercept: bool, spare: Array
) -> tuple[float, np.float32]:
    """Round one class's coefficients to `out` times a grain. Returns that, and the scores' bias.

    Two of the `lanes` share an int32, so the sizes in each may add up to TOP.
    """
    weights, lanes = layer[1:], spare[: 2 * LANES]
    lanes.fill(0)
    for start in range(0, len(weights), len(lanes)):
        part = weights[start : start + len(lanes)]
        for j in range(len(part)):
            lanes[j] += abs(f32(part[j]))
    most = rank(0.0)
    for j in range(len(lanes)):
        most = max(most, rank(lanes[j]))
    # Rounding adds at most 1/2 to a size, and at most doubles it.
    grain = of_rank(most) / f32(TOP - min(len(weights) // len(lanes), TOP // 2)) + TINY
    inverse = 1 / np.float64(grain)
    for j in range(len(weights)):
        whole = np.rint(weights[j] * inverse)
        out[j], weights[j] = np.int32(whole), whole * grain
    return grain, f32(intercept * layer[0] - dot(offset, weights))
