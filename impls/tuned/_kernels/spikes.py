"""The search of a matrix for its few large values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.sparse import csr_array

from fitbench import Array

from . import kernel, step
from .vectors import prefetch

_AHEAD_ROWS = 2
_USUAL_COUNT = 16  # for each column, at most


class Spikes(NamedTuple):
    rows: Array
    columns: Array
    values: Array

    @staticmethod
    def room(count: int) -> "Spikes":
        return Spikes(np.empty(count, np.uintp), np.empty(count, np.uintp), np.empty(count))


NO_SPIKES = Spikes.room(0)


def find_spikes(
    matrix: Array, suspects: Array, units: Array, shift: Array, limits: Array
) -> Spikes:
    """The values of matrix·units - shift, in these rows, whose size is over its column's limit."""
    words = np.zeros(1 + len(limits) // 8, np.int64)
    return _collect(_search, words.view(bool), words, matrix, suspects, units, shift, limits)


def find_sparse_spikes(X: csr_array, limits: Array) -> Spikes:
    return _collect(_search_sparse, X.data, X.indices, X.indptr, limits)


def _collect(search: Callable[..., int], *operands: Array) -> Spikes:
    """A search returns their count, even if there is no room for all."""
    count, found = _USUAL_COUNT * len(operands[-1]), NO_SPIKES
    while count > len(found.rows):
        count = search(tuple(found := Spikes.room(count)), *operands)
    return Spikes(*(part[:count] for part in found))


@kernel
def _search(
    found: tuple[Array, ...],
    marks: Array,
    words: Array,
    matrix: Array,
    suspects: Array,
    units: Array,
    shift: Array,
    limits: Array,
) -> int:
    """A word is eight of the `marks`."""
    count = 0
    for at, i in enumerate(suspects):
        row, unit, soon = matrix[i], units[i], suspects[min(at + _AHEAD_ROWS, len(suspects) - 1)]
        for j in range(0, len(limits), 64 // matrix.itemsize):
            prefetch(matrix, soon, j)
        for j in range(len(limits)):
            marks[j] = abs(limits.dtype.type(row[j]) * unit - shift[j]) > limits[j]
        for place, word in enumerate(words):
            while word:
                j, word = 8 * place + trailing_zeros(word) // 8, word & (word - 1)
                count = _note(found, count, i, j, row[j] * unit - shift[j])
    return count


@kernel
def _search_sparse(
    found: tuple[Array, ...], values: Array, columns: Array, starts: Array, limits: Array
) -> int:
    count = row = 0
    for at in range(len(values)):
        if abs(values[at]) > limits[np.uint32(columns[at])]:
            while starts[row + 1] <= at:
                row += 1
            count = _note(found, count, row, columns[at], values[at])
    return count


@step
def _note(found: tuple[Array, ...], count: int, row: int, column: int, value: float) -> int:
    rows, columns, values = found
    if count < len(rows):
        rows[count], columns[count], values[count] = row, column, value
    return count + 1
