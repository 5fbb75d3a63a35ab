"""The test of relations.py's relations on every row of X."""

import numpy as np

from fitbench import Array

from . import kernel, step
from .vectors import prefetch

_ROUNDING = 1e-13  # of the sizes of a score's terms
_BLOCK = 256  # rows
_AHEAD_ITEMS = 128  # that are on their way to the cache
_OBJECTIONS = 4  # to one relation, after which it is not tested further


def objectors(
    X: Array, signs: Array, used: Array, shift: Array, relations: Array
) -> tuple[Array, Array]:
    """The first few rows that break each relation, all together; and how many each has.

    A row whose sign is 0 is absent.
    """
    found, counts = np.empty(len(relations) * _OBJECTIONS, np.intp), np.zeros(len(relations), int)
    spare = np.empty((len(used) + 2, _BLOCK + 8)), np.empty((2, len(used)), np.uintp)
    return found[: _test_all(found, counts, *spare, X, signs, used, shift, relations)], counts


@kernel
def _test_all(
    found: Array,
    counts: Array,
    spare: Array,
    places: Array,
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
    ahead = 1 + _AHEAD_ITEMS // max(n, 1)
    for start in range(0, len(X), _BLOCK):
        block = X[start : start + _BLOCK]
        for i in range(len(block)):
            for at in range(n):
                prefetch(block, i + ahead, columns[at])
                terms[at, i] = block[i, columns[at]]
        for k in range(len(relations)):
            if counts[k] < _OBJECTIONS:
                first = _first_to_break(
                    relations[k], involved, shift, spare, signs[start:][:_BLOCK]
                )
                if first >= 0:
                    found[total], total = start + first, total + 1
                    counts[k] += 1
        if total == len(found):
            break
    return total


@step
def _first_to_break(
    relation: Array, involved: Array, shift: Array, spare: Array, signs: Array
) -> int:
    """-1 if none does. After two rows of scratch, `spare` holds the features `involved`."""
    rows = len(signs)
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
        if signs[i] and not abs(scores[i]) <= _ROUNDING * (sizes[i] + slack):
            return i
    return -1
