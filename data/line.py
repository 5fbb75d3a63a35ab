"""The smallest fit there is: one slope."""

import numpy as np

from fitbench import Array, dataset


@dataset(
    "line",
    task="regress",
    target="t",
    intercept=False,
    true_line=(0.0, 2.0),
    credit='After Peter Roelants, "How to implement a neural network", part 1.',
)
def line() -> tuple[Array, Array]:
    """20 points of t = 2x + noise, fitted without an intercept."""
    random = np.random.RandomState(1)  # the legacy generator gives the published points
    x = random.uniform(0, 1, 20)
    return x[:, None], 2 * x + 0.2 * random.randn(20)
