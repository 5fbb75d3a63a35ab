"""Fair samples of the rows, and random directions, from numbers that serve every fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.dither import GOLDEN
from .design import Design
from .floats import FloatDesign

_BLOCK_ITEMS, _RUN_ITEMS = 2**20, 256
_NORMALS = np.random.default_rng(0).standard_normal(65_537, np.float32)  # a prime count


@dataclass(frozen=True)
class Sample:
    """Weighted rows B of the design, such that BᵀB stands for the loss's Hessian."""

    design: Design
    rows: Array
    weights: Array
    features: Array

    def parts(self) -> Iterator[tuple[Array, Array, Array]]:
        """A matrix, rows of it and their factors, for as many at a time as may be made dense."""
        assert isinstance(self.design, FloatDesign)
        height = max(_BLOCK_ITEMS // self.design.shape[1], 2 * len(self.features))
        for start in range(0, len(self.rows), height):
            part = slice(start, start + height)
            yield *self.design.dense_rows(self.rows[part]), np.sqrt(self.weights[part])

    def blocks(self) -> Iterator[Array]:
        """B in float64."""
        columns = self.design.columns
        for matrix, rows, factors in self.parts():
            block = np.full((len(rows), 1 + len(self.features)), float(columns.intercept))
            taken = matrix.take(rows, axis=0).take(self.features, axis=1)
            np.subtract(taken, columns.offset[self.features], out=block[:, :-1])
            yield np.multiply(block, factors[:, None], out=block)


def evenly(shape: tuple[int, int], share: float) -> Array:
    """This share of the rows. Short ones come in runs, as each jump waits for memory.

    A run has at most d rows, so sorted rows cannot hide a class that has several times d / share.
    """
    (m, d), choices = shape, round(1 / share)
    run = min(d, max(_RUN_ITEMS // d, 1))
    _choose(rows := np.empty((m // (run * choices), run), np.intp), choices)
    return rows.ravel()


def normals(*shape: int) -> Array:
    """Standard normal float32 numbers, the same at every call. They must not be changed."""
    size = math.prod(shape)
    return (_NORMALS[:size] if size <= len(_NORMALS) else np.resize(_NORMALS, size)).reshape(shape)


def draw(
    importance: Array, wanted: int, curvature: Array, share: float, drawn: Array
) -> tuple[Array, Array]:
    """About `wanted` rows, in proportion to their importance; and weights for a Gram matrix.

    They stand for this `share` of the curvature, which `drawn` gets for them; its other rows get 0.
    """
    rows, weights = np.empty(len(importance), np.intp), np.empty_like(importance)
    count = _draw(rows, weights, importance, wanted, curvature, np.float32(share), drawn)
    return rows[:count], weights[:count]


@kernel
def _choose(runs: Array, choices: int) -> None:
    """Each is one of so many consecutive runs of rows."""
    for at, run in enumerate(runs):
        first = (at * choices + int(_ticket(at) * choices)) * len(run)
        for i in range(len(run)):
            run[i] = first + i


@kernel
def _draw(
    rows: Array,
    weights: Array,
    importance: Array,
    wanted: int,
    curvature: Array,
    share: float,
    drawn: Array,
) -> int:
    one, scale, m = np.float32(1), np.float32(1), len(importance)
    for _ in range(3):  # later rounds hand out what the cap at 1 took away
        total = np.float32(0)
        for i in range(m):
            total += min(importance[i] * scale, one)
        scale *= np.float32(wanted / total)
    for i in range(m):
        drawn[i] = (wanted >= m) | (_ticket(i) < importance[i] * scale)
    count = np.uintp(0)
    for i in range(m):  # without a branch, which would often be mispredicted
        rows[count] = i
        count += np.uintp(drawn[i] > 0)
    for at in range(count):
        i = rows[at]
        drawn[i] = curvature[i] * share
        weights[at] = drawn[i] / (one if wanted >= m else min(importance[i] * scale, one))
    return int(count)


@step
def _ticket(row: int) -> np.float32:
    """In [0, 1): a multiple of the golden ratio, which falls in step with no period in the data."""
    return np.float32(np.int32(np.uint32((row + 1) * GOLDEN) >> 8)) * np.float32(2.0**-24)
