"""From a float64 X to a network's labels in float32. halves.py states the formulas."""

import math

import numpy as np

from fitbench import Array

from . import kernel, step
from .halves import halve
from .products import address, block_height, dot_block, padded, times, whole_vectors

f32 = np.float32
_SATURATED = 6.25  # beyond it, the fraction strays more than tanh grows
_LOST_LENGTH = 1e-15  # more than underflow can take from a length
_PART_ROWS = 128


def clear_labels(X: Array, theta1: Array, theta2: Array) -> Array:
    """-1 where rounding could have changed the label."""
    width = whole_vectors(X.shape[1])
    units, block = len(theta1), padded(block_height(width), width)
    layers = padded(units, width), np.empty(units, f32), np.empty(theta2.shape, f32)
    errors = halve(*layers, np.empty((2, units)), theta1, theta2)
    per_row = padded(3 + units + len(theta2), whole_vectors(max(_PART_ROWS, len(block))))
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
    margins, spare = per_row[0], per_row[1]
    hidden, scores = per_row[2 : 3 + len(coef)], per_row[3 + len(coef) :]
    hidden[0].fill(1)  # for the second layer's biases
    height = len(margins) // len(block) * len(block)
    for start in range(0, len(X), height):
        part = X[start : start + height]
        for at in range(0, len(part), len(block)):
            rows, coming = slice(at, at + len(block)), address(X[start + at + len(block) :])
            _cast(block, margins[rows], part[rows])
            # The last block is filled up with rows of the one before.
            dot_block(hidden[1:, rows], coef, bias, block, coming, X.strides[0])
        for i in range(len(part)):
            margins[i] = f32(2) * (growing * (margins[i] + f32(_LOST_LENGTH)) + fixed)
        for j in range(1, len(hidden)):
            unit = hidden[j]
            for i in range(len(unit)):
                unit[i] = tanh(unit[i])
        times(scores, second, hidden)
        _clear_leaders(labels[start : start + len(part)], scores, margins, spare)


@step
def _cast(block: Array, lengths: Array, X: Array) -> None:
    for i in range(len(X)):
        row, squares = block[i], f32(0)
        for j in range(X.shape[1]):
            row[j] = value = f32(X[i, j])
            squares += value * value
        lengths[i] = math.sqrt(squares)


@step
def tanh(value: float) -> np.float32:
    """Nine levels of Lambert's continued fraction, multiplied out. Unlike libm's, it vectorises."""
    z = np.minimum(np.maximum(f32(value), f32(-_SATURATED)), f32(_SATURATED))
    s = z * z
    above = (((s + f32(990)) * s + f32(135135)) * s + f32(4729725)) * s + f32(34459425)
    below = (((f32(45) * s + f32(13860)) * s + f32(945945)) * s + f32(16216200)) * s
    return f32(z * above / (below + f32(34459425)))


@step
def _clear_leaders(labels: Array, scores: Array, margins: Array, second: Array) -> None:
    """argmax over axis 0; -1 where the runner-up is within the margin. This uses up `scores`."""
    best = scores[0]  # a NaN is in all of a row's scores, and so stays in these
    labels.fill(0)
    second.fill(-np.inf)
    for k in range(1, len(scores)):
        for i in range(len(labels)):
            score, leader, rival = scores[k, i], best[i], second[i]
            labels[i] = k if score > leader else labels[i]
            best[i] = max(leader, score)
            second[i] = max(rival, min(leader, score))
    for i in range(len(labels)):
        labels[i] = labels[i] if best[i] - second[i] > margins[i] else -1
