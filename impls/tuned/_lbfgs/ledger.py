"""The product of the residuals with the int16 copy, which is kept up to date from step to step.

Only their change is multiplied, with so few bits that no int32 sum overflows. What is rounded off
is owed, and goes into the next change, so the errors do not add up.
"""

from typing import NamedTuple

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.casts import TINY, TOP
from .._kernels.loops import of_rank, rank
from .._kernels.products import DEPTH, add_times, padded, whole_vectors
from .._kernels.vectors import use_widest_vectors
from .design import unfold_offset

f32 = np.float32
_BLOCK = 2 * DEPTH  # rows that are summed in int32


class Ledger(NamedTuple):
    """What has been multiplied so far, of each class's residuals times the units."""

    paid: Array  # (k, m)
    totals: Array  # (k, d): paid·matrix
    doubt: Array  # (k,): the variance that what is still owed would add to each of the totals

    @staticmethod
    def blank(classes: int, m: int, d: int) -> "Ledger":
        return Ledger(np.zeros((classes, m), f32), np.zeros((classes, d)), np.zeros(classes))

    def clear(self) -> None:
        for entries in self:
            entries.fill(0)


def room_to_pull(classes: int, d: int) -> tuple[Array, ...]:
    """The last arguments of `pull_back`."""
    thin = np.zeros((classes, _BLOCK), np.int16)
    sums = padded(classes, whole_vectors(d, np.int16), dtype=np.int32)
    return thin, thin.view(np.int32), sums, np.empty(classes)


@kernel
def pull_back(
    out: Array,
    per_row: Array,
    classes: Array,
    paid: Array,
    totals: Array,
    doubt: Array,
    X: Array,
    units: Array,
    offset: Array,
    intercept: bool,
    thin: Array,
    pairs: Array,
    sums: Array,
    grains: Array,
) -> None:
    use_widest_vectors()
    for k in classes:
        doubt[k] = 0
    for start in range(0, len(X), _BLOCK):
        rows, count = slice(start, start + _BLOCK), min(_BLOCK, len(X) - start)
        for at, k in enumerate(classes):
            grains[at] = _pay(thin[at], paid[k, rows], per_row[at, rows], units[rows])
            doubt[k] += count * (grains[at] * TOP) ** 2 / 12
        add_times(sums[: len(out)], pairs[:, : (count + 1) // 2], X, start)
        for at, k in enumerate(classes):
            grain = grains[at]
            for j in range(len(offset)):
                totals[k, j] += grain * sums[at, j]
            sums[at].fill(0)
    for at, k in enumerate(classes):
        unfold_offset(out[at], totals[k], per_row[at], offset, intercept)


@step
def _pay(out: Array, paid: Array, values: Array, units: Array) -> float:
    """Round what is owed to `out` times the grain, which is returned."""
    use_widest_vectors()
    total, most = f32(0), rank(0.0)
    for i in range(len(paid)):
        owed = values[i] * units[i] - paid[i]
        total, most = total + abs(owed), max(most, rank(owed))
    least = max(total / f32(2 * TOP - _BLOCK), of_rank(most) / f32(TOP)) + TINY
    grain = of_rank((rank(least) | 0x7FFFFF) + 1)  # the next power of two, so `paid` is exact
    inverse = f32(1) / grain
    for i in range(len(paid)):
        whole = np.rint((values[i] * units[i] - paid[i]) * inverse)
        out[i] = np.int32(whole)
        paid[i] += whole * grain
    out[len(paid) :].fill(0)
    return grain
