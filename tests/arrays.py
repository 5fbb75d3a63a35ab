"""Arrays as the harness hands them over."""

import numpy as np


def frozen(values):
    """A read-only copy. Numba would compile each kernel once more for a writeable array."""
    copy = np.array(values, dtype=np.float64, order="C")
    copy.flags.writeable = False
    return copy
