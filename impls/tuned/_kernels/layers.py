"""From a float64 X to a network's labels in float32. halves.py states the formulas."""

import math

import numpy as np

from fitbench import Array

from . import kernel, step
from .first_layer import room_for_layer, score_rows
from .halves import halve
from .last_layer import TOGETHER, clear_leaders
from .products import padded
from .vectors import STREAMS, use_widest_vectors

f32 = np.float32
_SATURATED = 6.25  # beyond it, the fraction strays more than tanh grows
_LOST_LENGTH = 1e-15  # more than underflow can take from a length


def clear_labels(X: Array, theta1: Array, theta2: Array) -> Array:
    """-1 where rounding could have changed the label."""
    X = np.ascontiguousarray(X, np.float64)
    block, coef = room_for_layer(units := len(theta1), X.shape[1])
    layers = coef, np.empty(units, f32), np.empty(theta2.shape, f32)
    errors = halve(*layers, np.empty((2, units)), theta1, theta2)
    per_row = padded(3 + units, TOGETHER)
    _label(labels := np.empty(len(X), np.intp), per_row, block, X, *layers, *errors)
    return labels


@kernel
def _label(
    labels: Array,
    per_row: Array,
    block: Array,
    X: Array,
    coef: Array,
    bias: Array,
    second: Array,
    growing: f32,
    fixed: f32,
) -> None:
    use_widest_vectors()
    margins, leaders, hidden = per_row[0], per_row[1].view(np.int32), per_row[2:]
    hidden[0].fill(1)  # for the second layer's biases
    length, height = -(-len(X) // STREAMS), TOGETHER // STREAMS
    for start in range(0, length, height):
        count = STREAMS * min(height, length - start)
        score_rows(hidden[1:, :count], margins, block, coef, bias, X, start)
        for i in range(count):
            margins[i] = f32(2) * (growing * (math.sqrt(margins[i]) + f32(_LOST_LENGTH)) + fixed)
        for j in range(1, len(hidden)):
            unit = hidden[j]
            for i in range(TOGETHER):
                unit[i] = tanh(unit[i])
        clear_leaders(leaders, margins, second, hidden)
        for stream in range(STREAMS):
            out = labels[stream * len(X) // STREAMS + start :]
            for i in range(count // STREAMS):
                out[i] = leaders[STREAMS * i + stream]


@step
def tanh(value: float) -> np.float32:
    """Nine levels of Lambert's continued fraction, multiplied out. Unlike libm's, it vectorises."""
    z = np.minimum(np.maximum(f32(value), f32(-_SATURATED)), f32(_SATURATED))
    s = z * z
    above = (((s + f32(990)) * s + f32(135135)) * s + f32(4729725)) * s + f32(34459425)
    below = (((f32(45) * s + f32(13860)) * s + f32(945945)) * s + f32(16216200)) * s
    return f32(z * above / (below + f32(34459425)))
