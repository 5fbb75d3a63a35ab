"""Small steps that many kernels share."""

import numpy as np

from fitbench import Array

from . import step


@step
def dot(a: Array, b: Array) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@step
def add_multiple(out: Array, factor: float, vector: Array) -> None:
    for i in range(len(out)):
        out[i] += factor * vector[i]


@step
def rank(value: float) -> np.int32:
    """An integer that sorts as |value| does in float32, NaN last. LLVM vectorises their `max`."""
    return np.float32(abs(value)).view(np.int32)


@step
def of_rank(bits: int) -> np.float32:
    return np.int32(bits).view(np.float32)
