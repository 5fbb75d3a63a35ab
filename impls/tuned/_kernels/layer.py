"""A network's first layer in float32, straight from a float64 X."""

import math
from collections.abc import Iterator

import numpy as np

from fitbench import Array

from . import kernel
from .products import address, block_height, dot_block, padded, whole_vectors

_PART_ITEMS = 2**15


def first_layer(X: Array, theta: Array) -> Iterator[tuple[slice, Array, Array]]:
    """Some rows, their theta·[1, X]ᵀ, and their lengths. The arrays are reused."""
    width = whole_vectors(X.shape[1])
    coef, block = padded(len(theta), width), padded(block_height(width), width)
    coef[:, : X.shape[1]], bias = theta[:, 1:], theta[:, 0].astype(np.float32)
    size = (min(_PART_ITEMS // len(theta), len(X)) // len(block) + 1) * len(block)
    out, lengths = np.empty((len(theta), size), np.float32), np.empty(size, np.float32)
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        _multiply(out, lengths, block, part := X[rows], coef, bias)
        yield rows, out[:, : len(part)], lengths[: len(part)]


@kernel
def _multiply(out: Array, lengths: Array, block: Array, X: Array, coef: Array, bias: Array) -> None:
    for start in range(0, len(X), len(block)):
        stop = start + len(block)
        for i in range(np.uintp(start), np.uintp(min(stop, len(X)))):
            row, squares = block[i - np.uintp(start)], np.float32(0)
            for j in range(X.shape[1]):
                row[j] = value = np.float32(X[i, j])
                squares += value * value
            lengths[i] = math.sqrt(squares)
        # The last block is filled up with rows of the one before.
        dot_block(out[:, start:stop], coef, bias, block, address(X[stop:]), X.strides[0])


@kernel
def clear_leaders(labels: Array, scores: Array, margins: Array, second: Array) -> None:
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
