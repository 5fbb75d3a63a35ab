"""Fair samples of the rows, and random directions, from numbers that serve every fit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.dither import GOLDEN
from .design import Design
from .floats import FloatDesign

_BLOCK_ITEMS = 2**20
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


def lottery(count: int) -> Array:
    """Evenly spread tickets in [0, 1): rows with a ticket under p are a fair sample of share p.

    They are multiples of the golden ratio, which fall in step with no period in the data.
    """
    tickets = np.arange(count, dtype=np.uint32)
    tickets *= np.uint32(GOLDEN)
    return np.multiply(tickets, 2.0**-32, dtype=np.float32)


def normals(*shape: int) -> Array:
    """Standard normal float32 numbers, the same at every call. They must not be changed."""
    size = math.prod(shape)
    return (_NORMALS[:size] if size <= len(_NORMALS) else np.resize(_NORMALS, size)).reshape(shape)


def draw(importance: Array, wanted: int, tickets: Array) -> tuple[Array, Array]:
    """About `wanted` rows, drawn in proportion to their importance; and the chance of each."""
    if wanted >= len(importance):
        return np.arange(len(importance)), np.ones_like(importance)
    rows, chances = np.empty(len(importance), np.intp), np.empty_like(importance)
    count = _draw(rows, chances, importance, wanted, tickets)
    return rows[:count], chances[:count]


@kernel
def _draw(rows: Array, chances: Array, importance: Array, wanted: int, tickets: Array) -> int:
    one, scale = np.float32(1), np.float32(1)
    for _ in range(3):  # later rounds hand out what the cap at 1 took away
        total = np.float32(0)
        for i in range(len(importance)):
            total += min(importance[i] * scale, one)
        scale *= np.float32(wanted / total)
    count = np.uintp(0)
    for i in range(len(importance)):  # without a branch, which would often be mispredicted
        rows[count] = i
        count += np.uintp(tickets[i] < importance[i] * scale)
    for at in range(count):
        chances[at] = min(importance[rows[at]] * scale, one)
    return int(count)
