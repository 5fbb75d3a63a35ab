"""The design in 16-bit integers, which are read and multiplied twice as fast as float32.

Row i of X - shift is about units[i]·matrix[i]. A product needs its other side in integers too,
and so few bits of it that no int32 sum overflows. For the scores, the weights themselves are
rounded, so a step goes just where its scores say. ledger.py has the other product.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fitbench import Array

from .._kernels import kernel
from .._kernels.casts import TOP
from .._kernels.products import padded, times_transpose, whole_vectors
from .._kernels.rounded_copy import integer_rows
from .._kernels.rounded_scores import round_weights
from .._kernels.spikes import Spikes, find_spikes
from .._kernels.vectors import LANES
from .design import PROBES, READ_COST, Design
from .ledger import Ledger, pull_back, room_to_pull
from .outlying import no_rows

f32 = np.float32


@dataclass(frozen=True)
class RoundedDesign(Design):
    units: Array  # (m,)
    outputs: int

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.blank(self.outputs, *self.shape)

    def subset(self, rows: Array) -> Self:
        matrix = integer_rows(len(rows), self.shape[1], self.outputs)
        self.matrix.take(rows, 0, matrix, mode="clip")
        return replace(self, matrix=matrix, units=self.units.take(rows), find_outliers=no_rows)

    def overwrite(self, features: Array, values: Array, scales: Array) -> Array:
        whole = np.divide(values.T, self.units, order="C")
        scales = np.fmin(scales, TOP / np.abs(whole).max(axis=1))
        dither = np.random.default_rng(0).random(whole.shape, f32)
        whole *= scales[:, None]
        whole += dither
        self.matrix[:, features] = np.floor(whole, out=whole).astype(np.int16).T
        return scales

    def values_over(self, limits: Array) -> Spikes:
        suspects = np.flatnonzero(self.units > limits.min() / (TOP + 1))
        terms = self.units, np.zeros(len(limits), f32), limits.astype(f32)
        return find_spikes(self.matrix, suspects, *terms)

    def product_cost(self, outputs: int) -> float:
        return max(READ_COST, outputs) * self.matrix.size / 2

    def scores(self, weights: Array, out: Array | None = None) -> Array:
        out = np.empty((len(weights), self.shape[0]), f32) if out is None else out
        write_scores(out, weights, *self.parts, *self.for_scores)
        return out

    def pull_back(self, per_row: Array, classes: Array | None = None) -> Array:
        ledger = Ledger.blank(self.outputs, *self.shape) if classes is None else self.ledger
        classes = np.arange(len(per_row)) if classes is None else classes
        out = np.empty((len(classes), 1 + self.shape[1]))
        pull_back(out, per_row, classes, *ledger, *self.parts, *self.for_pull)
        return out

    @cached_property
    def parts(self) -> tuple[Array, Array, Array, bool]:
        return self.matrix, self.units, self.columns.offset, self.columns.intercept

    @cached_property
    def for_scores(self) -> tuple[Array, Array]:
        most, width = max(self.outputs, PROBES), whole_vectors(self.shape[1], np.int16)
        return padded(most, width, dtype=np.int16), np.zeros((4, max(most, 2 * LANES)), f32)

    @cached_property
    def for_pull(self) -> tuple[Array, ...]:
        return room_to_pull(self.outputs, self.shape[1])


@kernel
def write_scores(
    out: Array,
    weights: Array,
    X: Array,
    units: Array,
    offset: Array,
    intercept: bool,
    thin: Array,
    spare: Array,
) -> None:
    grains, biases, zeros = spare[0], spare[1], spare[2]
    for k in range(len(out)):
        grains[k], biases[k] = round_weights(thin[k], weights[k], offset, intercept, spare[3])
    times_transpose(out, thin[: len(out)], zeros, X)
    for k in range(len(out)):
        grain, bias, scores = grains[k], biases[k], out[k]
        for i in range(len(units)):
            scores[i] = scores[i] * units[i] * grain + bias
