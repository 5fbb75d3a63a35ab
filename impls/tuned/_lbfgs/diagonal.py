"""Diagonals that stand for H⁻¹, and cost next to nothing.

They take the curvature to be even over the rows, except at a column's spikes. A rare category has
nothing else, and its curvature fades far under the rest's if its rows agree on their class.
"""

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.logistic_loss import Point
from .._kernels.spikes import NO_SPIKES
from .design import Design

_MOST_FADED = 16  # times under an even curvature; a bolder step would run up an exponential wall
_FALTERING = 6  # a step that divides the gap by less calls for the spikes


class Diagonal:
    """The preconditioner until there are Hessians. `operands` are those of `follow_spikes`."""

    def __init__(self, design: Design, point: Point) -> None:
        self.design, self.point, self.spikes = design, point, NO_SPIKES
        self.operands = self._operands(inverse_diagonal(_assumed_variance(design), point))
        self.least_gain = _FALTERING if design.columns.spike_limits.min() < np.inf else 0

    def improves(self, last: float, estimate: float) -> bool:
        """Once a step has faltered, it looks for spikes. That costs about a step or two."""
        if not (self.least_gain and last < self.least_gain * estimate):
            return False
        self.spikes, self.least_gain = self.design.values_over(self.design.columns.spike_limits), 0
        self.operands = self._operands(self.operands[1])
        return bool(len(self.spikes.rows))

    def of_hessian(self) -> Array:
        """(1 + d,): the first class's, with each feature's own variance."""
        operands = self._operands(inverse_diagonal(self.design.columns.variance, self.point))
        follow_spikes(operands, np.zeros(1, np.intp))
        return np.asarray(operands[0][0])

    def _operands(self, even: Array) -> tuple[Array, ...]:
        point, columns = self.point, self.design.columns
        there = point.mass, point.curvature, point.ridge, columns.variance, columns.offset
        return even.copy(), even, *there, *self.spikes


def inverse_diagonal(variance: Array, point: Point) -> Array:
    """(k, 1 + d): of H, were the curvature even."""
    _invert(out := np.empty(point.weights.shape), variance, point.mass, point.ridge)
    return out


def _assumed_variance(design: Design) -> Array:
    """The scale of each feature.

    Scaling takes the weights out of the rows' span, from where only the penalty brings them back.
    So only clearly large features are shrunk, unless the data is tall, its features independent,
    and many of them small.
    """
    (m, d), variance = design.shape, design.columns.variance
    ranked = np.sort(variance)
    typical = ranked[3 * d // 4] or ranked[-1] or 1.0
    small = ranked[min(int(ranked.searchsorted(0, "right")) + d // 8, d - 1)]
    if m > 2 * d and 0 < small < typical / 2 and design.columns.look_independent:
        return np.where(variance > 0, variance, typical)
    share = 1 / 4 if ranked[-1] > 8 * typical else 0
    return np.asarray(np.maximum(share * variance, typical))


@kernel
def follow_spikes(operands: tuple[Array, ...], classes: Array) -> None:
    """Bring these classes' `inverse` up to date. `even` is what it would be without spikes."""
    inverse, even, mass, curvature, ridge, variance, offset, rows, columns, values = operands
    for k in classes[: len(classes) if len(rows) else 0]:
        added, usual = inverse[k, 1:], mass[k] / curvature.shape[1]
        added.fill(0)
        for at, j in enumerate(columns):
            added[j] += (curvature[k, rows[at]] - usual) * (values[at] - offset[j]) ** 2
        for j in range(len(added)):
            share = added[j] / (mass[k] * variance[j] + ridge[1 + j]) if added[j] else 0.0
            inverse[k, 1 + j] = even[k, 1 + j] / max(1 + share, 1 / _MOST_FADED)


@kernel
def _invert(out: Array, variance: Array, mass: Array, ridge: Array) -> None:
    for k in range(len(out)):
        out[k, 0] = 1 / (mass[k] + ridge[0])
        for j in range(len(variance)):
            out[k, 1 + j] = 1 / (mass[k] * variance[j] + ridge[1 + j])
