"""Both products with an int16 X in one read of it, where the second depends on the first by row.

A trip scores a few rows of each stream, and multiplies them again while they are still in the
nearest cache. Both products fetch the next rows, so the whole takes little longer than the read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import Any

from numba import types
from numba.extending import intrinsic

from .casts import TINY
from .vectors import FLOATS, INTEGERS, LANES, SHORTS, STREAMS, Code, Matrix, written_by

TRIP_ROWS = 4 * STREAMS  # at most
_LARGEST = 65000 // TRIP_ROWS  # of the rounded values, so that no int32 sum overflows
_LONG = 280  # items in a row; shorter trips then suit both the cache and the memory better


@intrinsic
def round_trip(
    typing: Any, out: Any, rows: Any, pairs: Any, thin: Any, X: Any, bias: Any, fade: Any
) -> Any:
    """Works out these in turn, the second of them rounded to 12 bits:

    δ = rows[0] = rows[0] ∘ X·thin + bias
    rows[1]    += rows[2] ∘ δ / (1 + rows[3] ∘ δ + fade·δ²)
    out         = rows[1]·X

    X is read past its end, up to a multiple of TRIP_ROWS. `pairs` is room for so many int16.
    """
    return written_by(_round_trip, out, rows, pairs, thin, X, types.float32, types.float32)


def _round_trip(
    code: Code, out: Matrix, rows: Matrix, pairs: Matrix, thin: Matrix, *others: Any
) -> None:
    width = thin.shape[0]
    with code.loop(width, LANES) as j:
        out.put(FLOATS(None), j)
    for comparison, height in ("<", 4), (">=", LANES // STREAMS):
        with code.when(width, comparison, _LONG):
            _Trips(code, height, out, rows, pairs, thin, *others).write()
    with code.loop(width, 2 * LANES) as j:
        places = j, code.index(j, LANES)
        for at, vector in zip(places, code.restore_order(*map(out.vector, places)), strict=True):
            out.put(vector, at)


@dataclass(frozen=True)
class _Trips:
    """In its methods, `firsts` are the rows at which a trip starts in some of the streams."""

    code: Code
    height: int  # rows of each stream
    out: Matrix
    rows: Matrix
    pairs: Matrix
    thin: Matrix
    X: Matrix
    bias: Any
    fade: Any

    def write(self) -> None:
        code, size, together = self.code, self.height * STREAMS, 8 // self.height
        trips = code.over(code.index(self.X.shape[0], size - 1), size)
        with code.loop(code.times(trips, self.height), self.height) as first:
            firsts = code.streams(first, code.times(trips, size))
            parts = (self._score(firsts[i : i + together]) for i in range(0, STREAMS, together))
            self._pull(firsts, self._turn(firsts, list(chain(*parts))))

    def _score(self, firsts: list[Any]) -> list[Any]:
        """Of eight rows, as two vectors of four."""
        code, rows = self.code, self._rows(firsts)
        sums = [code.zero(self.X) for _ in rows]
        with code.loop(self.thin.shape[0], self.X.lanes) as j:
            self._fetch(firsts, 0, j)
            for row, total in zip(rows, sums, strict=True):
                code.add_to(total, self.thin.vector(j), self.X.vector(row, j))
        return [code.totals(sums[:4]), code.totals(sums[4:])]

    def _turn(self, firsts: list[Any], scores: list[Any]) -> Any:
        """Writes `rows` and `pairs`. Returns the grain of those."""
        code, builder = self.code, self.code.builder
        given = ([self.rows.vector(i, at, lanes=self.height) for at in firsts] for i in range(4))
        moves, values = zip(*map(self._respond, *map(code.joined, (scores, *given))), strict=True)
        most = code.across(code.larger, reduce(code.larger, [code.each("fabs", v) for v in values]))
        grain = code.multiply_add(
            most, FLOATS([1 / _LARGEST] * LANES), FLOATS([float(TINY)] * LANES)
        )
        wholes = [code.each("rint", builder.fdiv(value, grain)) for value in values]
        for i, whole in enumerate(wholes):
            self.pairs.put(builder.trunc(builder.fptosi(whole, INTEGERS), SHORTS), i * LANES // 2)
        self._put(moves, 0, firsts)
        self._put([builder.fmul(whole, grain) for whole in wholes], 1, firsts)
        return grain

    def _respond(self, score: Any, scale: Any, start: Any, slope: Any, lean: Any) -> list[Any]:
        code, builder = self.code, self.code.builder
        move = code.multiply_add(score, scale, code.spread(self.bias))
        lean = code.multiply_add(move, code.spread(self.fade), lean)
        below = code.multiply_add(move, lean, FLOATS([1.0] * LANES))
        return [move, builder.fadd(start, builder.fdiv(builder.fmul(slope, move), below))]

    def _pull(self, firsts: list[Any], grain: Any) -> None:
        code, out, rows = self.code, self.out, self._rows(firsts)
        factors = [code.spread(self.pairs.item(i)) for i in range(len(rows) // 2)]
        with code.loop(self.thin.shape[0], self.X.lanes) as j:
            self._fetch(firsts, 1, j)
            sums = [INTEGERS(None)] * 2
            for factor, upper, lower in zip(factors, rows[::2], rows[1::2], strict=True):
                halves = code.interleave(self.X.vector(upper, j), self.X.vector(lower, j))
                sums = [code.multiply_add(factor, *both) for both in zip(halves, sums, strict=True)]
            for at, total in zip((j, code.index(j, LANES)), sums, strict=True):
                out.put(code.multiply_add(code.floats(total), grain, out.vector(at)), at)

    def _rows(self, firsts: list[Any]) -> list[Any]:
        return [self.code.index(first, i) for first in firsts for i in range(self.height)]

    def _put(self, vectors: Sequence[Any], row: int, firsts: list[Any]) -> None:
        parts = chain(*(self.code.split(vector, self.height) for vector in vectors))
        for first, part in zip(firsts, parts, strict=True):
            self.rows.put(part, row, first)

    def _fetch(self, firsts: list[Any], half: int, column: Any) -> None:
        """This column's share of one half of the next trip."""
        code, count = self.code, self.height // 2
        for first in firsts:
            row = code.index(first, self.height + half * count)
            for line in range(0, count * self.X.lanes, 32):
                self.X.prefetch(row, code.index(code.times(column, count), line))
