"""What each way to solve a tall problem should cost. It affects speed alone.

Costs are for one value of X, and are fitted to nanoseconds on one processor.
"""

import math
from dataclasses import dataclass

from .linear_cholesky import GAP

_LARGE = 1_500_000  # values in X; under this, the passes' fixed costs undo the gain
_FAR = 2**24  # values; with more, even their int16 copy is in no cache
_STRIDES = (3, 5, 7, 11, 17, 23, 37, 53)  # primes, which seldom fall in step with a pattern
_SLOWEST_SHRINKAGE = 0.3
_CLEARLY = 0.9  # the largest share of a simpler way's cost that makes a change worth while


@dataclass(frozen=True)
class Costs:
    shape: tuple[int, int]
    gram: float  # to form G from all rows
    plain_pass: float
    rounded_pass: float
    rounded_copy: float

    @staticmethod
    def of(rows: int, features: int) -> "Costs":
        from ._kernels.vectors import LANES, MULTIPLIES_PAIRS

        gram = 0.7 + features / (15 if MULTIPLIES_PAIRS else 8) / LANES
        plain, rounded, copy = (0.36, 0.1, 0.6) if rows * features > _FAR else (0.3, 0.06, 0.4)
        rounded, copy = rounded + 3 / features, copy + 10 / features  # the work for each row
        return Costs((rows, features), gram, plain, rounded, copy if MULTIPLIES_PAIRS else math.inf)

    def sampled(self, stride: int, rounded: bool) -> float:
        rows, features = self.shape
        if (shrinkage := 1.1 * features * (stride - 1) / rows) > _SLOWEST_SHRINKAGE:
            return math.inf
        passes = 0.5 + math.log(GAP / stride, shrinkage)
        reads = (
            self.rounded_copy + passes * self.rounded_pass if rounded else passes * self.plain_pass
        )
        return 1.3 * self.gram / stride + reads

    def favour_rounding(self, stride: int) -> bool:
        return self.sampled(stride, rounded=True) < _CLEARLY * self.sampled(stride, rounded=False)

    def least(self, stride: int) -> float:
        return self.sampled(stride, self.favour_rounding(stride))

    def slowest_useful_shrinkage(self, rounded: bool) -> float:
        """Any slower, and four more digits would take longer than forming G."""
        return float(1e-4 ** ((self.rounded_pass if rounded else self.plain_pass) / self.gram))


def best_stride(rows: int, features: int) -> int | None:
    """The k for which a sample of every k-th row should be fastest; None if all rows should be."""
    if rows * features < _LARGE:
        return None
    costs = Costs.of(rows, features)
    least, stride = min((costs.least(k), k) for k in _STRIDES)
    return stride if least < _CLEARLY * costs.gram else None
