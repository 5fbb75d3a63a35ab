"""The Cholesky factor U, with UᵀU = H, and solves with it.

U is upper triangular. Its rows are worked on in whole vectors, so they may be filled up with
zeros on the right, and must hold zeros from the start of the diagonal's vector.
"""

import math

import numpy as np

from fitbench import Array

from . import kernel
from .loops import add_multiple
from .products import add_strip, address
from .tiles import HEIGHT
from .vectors import LANES

_ITERATIONS = 3  # at most


@kernel
def cholesky(H: Array, sizes: Array, least: float) -> bool:
    """Overwrite the upper triangle of a float32 H with U.

    False if a pivot is under `least` of its size. That row of U is then all but zero, so U⁻¹
    magnifies the direction in which H is flat.
    """
    sound = True
    for first in range(0, len(H), HEIGHT):
        part, start = slice(first, first + HEIGHT), first // LANES * LANES
        add_strip(H[part, start:], H[:first, part].T, H[:first, start:], -1.0, (address(H), 0))
        for i in range(first, min(first + HEIGHT, len(H))):
            row = H[i, start:]
            for above in range(first, i):
                add_multiple(row, -H[above, i], H[above, start:])
            if not H[i, i] > least * sizes[i]:
                row.fill(0)
                H[i, i], sound = least**2 * sizes[i], False
            scale = H.dtype.type(1 / math.sqrt(H[i, i]))
            for j in range(len(row)):
                row[j] = row[j] * scale if start + j >= i else 0
    return sound


@kernel
def solve_lower(U: Array, x: Array, spare: Array) -> None:
    """x = U⁻ᵀ·spare. Both are as long as a row of U, and `spare` is used up."""
    for first in range(0, len(U), 4):  # four rows share one sweep
        start, stop = first // LANES * LANES, min(first + 4, len(U))
        for i in range(first, stop):
            rest = spare[i]
            for above in range(first, i):
                rest -= x[above] * U[above, i]
            x[i] = rest * (U.dtype.type(1) / U[i, i])
        if stop < len(U):
            a, b, c, d = x[first], x[first + 1], x[first + 2], x[first + 3]
            rows, later = U[first:stop], spare[start:]
            for j in range(len(later)):
                at = np.uintp(start + j)
                later[j] -= a * rows[0, at] + b * rows[1, at] + c * rows[2, at] + d * rows[3, at]


@kernel
def solve_upper(U: Array, x: Array, right: Array) -> None:
    """x = U⁻¹·right. Both are as long as a row of U."""
    x.fill(0)
    for first in range((len(U) - 1) // 4 * 4, -1, -4):
        start, stop = first // LANES * LANES, min(first + 4, len(U))
        if stop < len(U):
            a = b = c = d = U.dtype.type(0)
            rows, later = U[first:stop], x[start:]
            for j in range(len(later)):
                at = np.uintp(start + j)
                a, b = a + rows[0, at] * later[j], b + rows[1, at] * later[j]
                c, d = c + rows[2, at] * later[j], d + rows[3, at] * later[j]
            x[first], x[first + 1], x[first + 2], x[first + 3] = a, b, c, d
        for i in range(stop - 1, first - 1, -1):
            rest = right[i] - x[i]
            for below in range(i + 1, stop):
                rest -= U[i, below] * x[below]
            x[i] = rest * (U.dtype.type(1) / U[i, i])


@kernel
def inflation(
    U: Array, sizes: Array, harmless: float, z: Array, flat: Array, x: Array, y: Array
) -> float:
    """An estimate of ‖H⁻¹‖, for H scaled by its `sizes`. One over `harmless` is made again.

    It is by inverse iteration: flat = U⁻¹·z leans toward the flattest direction.
    """
    for _ in range(_ITERATIONS):
        solve_upper(U, flat, z)
        x.fill(0)
        before = after = 0.0
        for j in range(len(U)):
            before += float(flat[j]) ** 2 * sizes[j]
        for j in range(len(U)):
            x[j] = flat[j] * sizes[j] / np.sqrt(before)
        solve_lower(U, y, x)
        for j in range(len(U)):
            after += float(y[j]) ** 2
        if not after > harmless:
            break
        z = y  # many fairly flat directions can hide a flatter one from the first try
    return after
