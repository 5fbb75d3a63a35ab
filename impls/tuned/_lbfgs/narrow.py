"""The float32 design by columns, for rows that are too short to fill a vector."""

import numpy as np

from fitbench import Array

from .._kernels import kernel, step
from .._kernels.loops import of_rank, rank, take_column
from .._kernels.products import padded
from .._kernels.spikes import Spikes
from .floats import FloatDesign

NARROW = 16  # features
_COPIED_ROWS, _MULTIPLIED_ROWS = 256, 2048  # at a time


class NarrowDesign(FloatDesign):
    """X - shift in float32, in Fortran's order."""

    def product_cost(self, outputs: int) -> float:
        return (2 + outputs) * self.matrix.size

    def dense_rows(self, rows: Array) -> tuple[Array, Array]:
        out = padded(len(rows), self.shape[1], zeroed=False)
        out[:] = self._take(rows)
        return out, np.arange(len(rows))

    def values_over(self, limits: Array) -> Spikes:
        at = np.flatnonzero(np.abs(self.matrix.T) > limits.astype(np.float32)[:, None])
        columns, rows = np.divmod(at.astype(np.uintp), len(self.matrix))
        return Spikes(rows, columns, self.matrix[rows, columns].astype(float))

    def _times_transpose(self, out: Array, coef: Array, bias: Array) -> None:
        _combine(out, coef, bias, self.matrix.T)

    def _times(self, per_row: Array) -> Array:
        out = np.zeros((len(per_row), NARROW))
        _add_dots(out, per_row, self.matrix.T)
        return out

    def _take(self, rows: Array) -> Array:
        return self.matrix.T.take(rows, axis=1).T

    def _scratch(self, outputs: int) -> Array:
        return np.empty((outputs, NARROW), np.float32)


def suits_columns(features: int, outputs: int) -> bool:
    """Many outputs share the reading of a row, which makes up for a half-empty vector."""
    return features < (NARROW if outputs <= 4 else NARROW // 2)


def narrow_copy(X: Array, shift: Array, moments: list[Array]) -> Array:
    columns = np.empty(X.shape[::-1], np.float32)
    _transpose(columns, np.empty(_COPIED_ROWS), X, shift, *moments)
    return columns.T


@kernel
def _transpose(
    out: Array, spare: Array, X: Array, shift: Array, sums: Array, squares: Array, peaks: Array
) -> None:
    for moment in (sums, squares, peaks):  # another copy may have given up
        moment.fill(0)
    for start in range(0, len(X), len(spare)):
        values = spare[: len(X) - start]
        for j in range(len(out)):
            sums[j] += take_column(values, X, start, j, shift[j])
            column, total, most = out[j, start:], 0.0, rank(0.0)
            for i in range(len(values)):
                column[i] = values[i]
                total, most = total + values[i] ** 2, max(most, rank(values[i]))
            squares[j], peaks[j] = squares[j] + total, max(peaks[j], np.float64(of_rank(most)) ** 2)


@kernel
def _combine(out: Array, coef: Array, bias: Array, columns: Array) -> None:
    for start in range(0, out.shape[1], _MULTIPLIED_ROWS):
        rows = slice(start, start + _MULTIPLIED_ROWS)
        for k in range(len(out)):
            total = out[k, rows]
            total.fill(bias[k])
            for j in range(0, len(columns), 4):
                w, x, y, z = _four(columns, j, rows)
                a, b, c, d = coef[k, j], coef[k, j + 1], coef[k, j + 2], coef[k, j + 3]
                for i in range(len(total)):
                    total[i] += a * w[i] + b * x[i] + c * y[i] + d * z[i]


@kernel
def _add_dots(out: Array, per_row: Array, columns: Array) -> None:
    for start in range(0, columns.shape[1], _MULTIPLIED_ROWS):
        rows = slice(start, start + _MULTIPLIED_ROWS)
        for k in range(len(out)):
            for j in range(0, len(columns), 4):
                (w, x, y, z), r = _four(columns, j, rows), per_row[k, rows]
                a = b = c = d = np.float32(0)
                for i in range(len(r)):
                    a, b, c, d = a + r[i] * w[i], b + r[i] * x[i], c + r[i] * y[i], d + r[i] * z[i]
                for at, total in enumerate((a, b, c, d)):
                    out[k, j + at] += total


@step
def _four(columns: Array, j: int, rows: slice) -> tuple[Array, Array, Array, Array]:
    """They share a sweep. The last column stands in for any beyond it."""
    last = len(columns) - 1
    b, c, d = min(j + 1, last), min(j + 2, last), min(j + 3, last)
    return columns[j, rows], columns[b, rows], columns[c, rows], columns[d, rows]
