"""linear_cholesky.py's `Factor` in float32, by kernels, as LAPACK's calls cost a short pass."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fitbench import Array

from . import kernel
from .dither import dither_for
from .products import padded, whole_vectors
from .triangular import cholesky, inflation, solve_lower, solve_upper

_LEAST_PIVOT = 1e-7
_SAFETY = 2  # inverse iteration comes from below


@dataclass(frozen=True)
class SingleFactor:
    upper: Array
    lengths: Array
    inverse_norm: float
    spare: Array

    @classmethod
    def of(cls, gram: Array) -> Self | None:
        """From its upper triangle; None unless it is positive definite."""
        n, width = len(gram), whole_vectors(len(gram))
        room, lengths, ones = padded(n + 3, width), np.empty(n), np.ones(n)
        _scale_to_unit(upper := room[:n], lengths, gram)
        if not cholesky(upper, ones, _LEAST_PIVOT):
            return None
        noise = dither_for(width)[:width]
        return cls(
            upper, lengths, _SAFETY * inflation(upper, ones, 0.0, noise, *room[n:]), room[n:]
        )

    def solve(self, right: Array) -> Array:
        _solve(out := np.empty(len(right)), right, self.upper, self.lengths, self.spare)
        return out


@kernel
def _scale_to_unit(out: Array, lengths: Array, gram: Array) -> None:
    for j in range(len(gram)):
        lengths[j] = np.sqrt(gram[j, j])
        for i in range(j + 1):
            out[i, j] = gram[i, j] / (lengths[i] * lengths[j])


@kernel
def _solve(out: Array, right: Array, upper: Array, lengths: Array, spare: Array) -> None:
    size = 0.0  # which float32 might not hold
    for j in range(len(out)):
        size = max(size, abs(right[j] / lengths[j]))
    spare.fill(0)
    for j in range(len(out) if size else 0):
        spare[0, j] = right[j] / lengths[j] / size
    solve_lower(upper, spare[1], spare[0])
    solve_upper(upper, spare[0], spare[1])
    for j in range(len(out)):
        out[j] = spare[0, j] * size / lengths[j]
