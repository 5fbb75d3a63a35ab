"""The test of relations.py's relations on every row of X."""

import numpy as np

from fitbench import Array

from . import kernel, step
from .vectors import STREAMS, prefetch

_ROUNDING = 1e-13  # of the sizes of a score's terms
_BLOCK = 256  # rows
_AHEAD_ITEMS = 128  # that are on their way to the cache
_OBJECTIONS = 4  # to one relation, after which it is not tested further


def objectors(
    X: Array, signs: Array, used: Array, shift: Array, relations: Array
) -> tuple[Array, Array]:
    """A few rows that break each relation, all together; and how many each has.

    A row whose sign is 0 is absent.
    """
    found, counts = np.empty(len(relations) * _OBJECTIONS, np.intp), np.zeros(len(relations), int)
    terms, places = np.empty((len(used) + 2, _BLOCK + 8)), np.empty((2, len(used)), np.uintp)
    spare = terms, places, np.empty(_BLOCK, np.intp)
    return found[: _test_all(found, counts, *spare, X, signs, used, shift, relations)], counts


@kernel
def _test_all(
    found: Array,
    counts: Array,
    spare: Array,
    places: Array,
    block: Array,
    X: Array,
    signs: Array,
    used: Array,
    shift: Array,
    relations: Array,
) -> int:
    n = total = 0
    for j in range(len(used)):
        places[0, n], places[1, n] = j, used[j]
        n += int(relations[:, j].any())
    involved, columns, terms = places[0, :n], places[1, :n], spare[2:]
    ahead, length = 1 + _AHEAD_ITEMS // STREAMS // max(n, 1), -(-len(X) // STREAMS)
    for start in range(0, length, _BLOCK // STREAMS):
        rows = block[: STREAMS * min(_BLOCK // STREAMS, length - start)]
        for i in range(len(rows)):
            rows[i] = row = min(start + i // STREAMS + i % STREAMS * length, len(X) - 1)
            for at in range(n):
                prefetch(X, row + ahead, columns[at])
                terms[at, i] = X[np.uintp(row), columns[at]]
        for k in range(len(relations)):
            if counts[k] < _OBJECTIONS:
                first = _first_to_break(relations[k], involved, shift, spare, rows, signs)
                if first >= 0:
                    found[total], total = first, total + 1
                    counts[k] += 1
        if total == len(found):
            break
    return total


@step
def _first_to_break(
    relation: Array, involved: Array, shift: Array, spare: Array, block: Array, signs: Array
) -> int:
    """Of the rows `block`, or -1. `spare` is two rows of scratch, then the features `involved`."""
    rows = len(block)
    scores, sizes, slack = spare[0, :rows], spare[1, :rows], abs(relation[-1])
    scores.fill(relation[-1])
    sizes.fill(0)
    for at, j in enumerate(involved):
        factor, less, values = relation[j], shift[j], spare[2 + at]
        if factor:
            slack += abs(factor * less)  # a shift can leave a term that is under its own rounding
            for i in range(rows):
                term = factor * (values[i] - less)
                scores[i], sizes[i] = scores[i] + term, sizes[i] + abs(term)
    holds = 0
    for i in range(rows):
        holds += abs(scores[i]) <= _ROUNDING * (sizes[i] + slack)
    for i in range(rows if holds < rows else 0):
        if signs[block[i]] and not abs(scores[i]) <= _ROUNDING * (sizes[i] + slack):
            return int(block[i])
    return -1
