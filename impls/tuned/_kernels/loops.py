"""Small steps that many kernels share."""

import numpy as np

from fitbench import Array

from . import step
from .vectors import prefetch


@step
def dot(a: Array, b: Array) -> float:
    total = a.dtype.type(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@step
def inner(a: Array, b: Array, metric: Array) -> float:
    total = 0.0
    for j in range(len(metric)):
        total += a[j] * b[j] * metric[j]
    return total


@step
def add_multiple(out: Array, factor: float, vector: Array) -> None:
    for i in range(len(out)):
        out[i] += factor * vector[i]


@step
def take_column(out: Array, X: Array, start: int, column: int, less: float) -> float:
    """out = X[start:, column] - less. Returns its sum, and fetches a share of a later block."""
    for ahead in range(0, len(out), 8):
        prefetch(X, start + 2 * len(out), column * len(out) + ahead)
    total, block = 0.0, X[start:]
    for i in range(len(out)):
        out[i] = value = block[i, column] - less
        total += value
    return total


@step
def write_medians(out: Array, X: Array) -> None:
    """Of three values of each column. It is exact for a constant, and zero if most are zeros."""
    a, b, c = X[len(X) // 7], X[len(X) // 2], X[len(X) - 1]
    for j in range(len(out)):
        out[j] = max(min(a[j], b[j]), min(max(a[j], b[j]), c[j]))


@step
def pair(low: float, high: float) -> np.int32:
    """Both rounded to int16, side by side."""
    return np.int32(np.int32(np.rint(low)) & 0xFFFF | np.int32(np.rint(high)) << 16)


@step
def rank(value: float) -> np.int32:
    """An integer that sorts as |value| does in float32, NaN last. LLVM vectorises their `max`."""
    return np.float32(abs(value)).view(np.int32)


@step
def of_rank(bits: int) -> np.float32:
    return np.int32(bits).view(np.float32)
