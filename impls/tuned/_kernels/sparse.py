"""Products with a matrix X in compressed rows: its `values`, their `columns`, the rows' `starts`.

Unsigned indices spare Numba's test for negative ones.
"""

import numpy as np

from fitbench import Array

from . import kernel


@kernel
def times_transpose(
    out: Array, thin: Array, bias: Array, values: Array, columns: Array, starts: Array
) -> None:
    """out = thin·Xᵀ + bias."""
    for k in range(len(out)):
        for i in range(out.shape[1]):
            total = bias[k]
            for at in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                total += values[at] * thin[k, np.uint32(columns[at])]
            out[k, i] = total


@kernel
def add_times(out: Array, thin: Array, values: Array, columns: Array, starts: Array) -> None:
    """out += thin·X."""
    for k in range(len(out)):
        for i in range(thin.shape[1]):
            factor = thin[k, i]
            for at in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                out[k, np.uint32(columns[at])] += factor * values[at]
