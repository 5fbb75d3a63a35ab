"""Random numbers that are added to values before they are rounded to the nearest integer.

A value then goes up or down at random, the nearer the likelier. Whatever the data, even with
repeated rows, the errors have a mean of zero and a variance of at most 1/4. The same numbers
serve every fit.
"""

import numpy as np

from fitbench import Array

from . import step
from .vectors import LANES

GOLDEN = 2654435769  # the golden ratio's fraction, in 32 bits
_STARTS = 2**10
# Evenly spaced, so that the errors of a value that recurs very often still cancel.
_ORDER = np.random.default_rng(0).permutation(_STARTS)
_NUMBERS = np.tile((_ORDER + 0.5) / _STARTS - 0.5, 3).astype(np.float32)


def dither_for(width: int) -> Array:
    """Enough for the whole vectors of such a row, from any start."""
    return _NUMBERS if width <= 2 * _STARTS else np.resize(_NUMBERS, _STARTS + width + LANES)


@step
def dither_start(row: int) -> int:
    return (row * GOLDEN >> 22) % _STARTS
