"""Both products with an int16 X in one read of it, where the second depends on the first by row.

A few rows are scored, and are multiplied again while they are still in the nearest cache. Both
products fetch the next rows, so the whole takes little longer than the read.
"""

from functools import reduce
from typing import Any

from numba.extending import intrinsic

from .casts import TINY
from .vectors import FLOATS, INTEGERS, LANES, SHORTS, STREAMS, Code, Matrix, written_by

TRIP_ROWS = 4 * STREAMS
_LARGEST = 65000 // TRIP_ROWS  # of the rounded values, so that no int32 sum overflows


@intrinsic
def round_trip(typing: Any, out: Any, rows: Any, pairs: Any, thin: Any, X: Any) -> Any:
    """rows[0] = X·thin; rows[1] += rows[2]·rows[0], rounded to 12 bits; out = rows[1]·X.

    X is read past its end, up to a multiple of TRIP_ROWS. `pairs` is room for so many int16.
    """
    return written_by(_round_trip, out, rows, pairs, thin, X)


def _round_trip(
    code: Code, out: Matrix, rows: Matrix, pairs: Matrix, thin: Matrix, X: Matrix
) -> None:
    builder, width = code.builder, thin.shape[0]
    trips = code.over(code.index(X.shape[0], TRIP_ROWS - 1), TRIP_ROWS)

    def score(firsts: list[Any], fetches: list[Any]) -> list[Any]:
        """Four rows from each of `firsts`."""
        sums = [[code.zero(X) for _ in range(4)] for _ in firsts]
        with code.loop(width, X.lanes) as j:
            for first, fetch, four in zip(firsts, fetches, sums, strict=True):
                fetch(LANES // 8)
                for i, total in enumerate(four):
                    code.add_to(total, thin.vector(j), X.vector(code.index(first, i), j))
        return [code.totals(four) for four in sums]

    def turn(firsts: list[Any], scores: list[Any]) -> Any:
        """Returns the grain of `pairs`."""
        for first, four in zip(firsts, scores, strict=True):
            rows.put(four, 0, first)
        starts, slopes = ([rows.vector(i, first, lanes=4) for first in firsts] for i in (1, 2))
        terms = zip(*map(code.joined, (slopes, scores, starts)), strict=True)
        values = [code.multiply_add(*term) for term in terms]
        most = code.across(code.larger, reduce(code.larger, [code.each("fabs", v) for v in values]))
        grain = code.multiply_add(
            most, FLOATS([1 / _LARGEST] * LANES), FLOATS([float(TINY)] * LANES)
        )
        rounded = []
        for i, value in enumerate(values):
            whole = code.each("rint", builder.fdiv(value, grain))
            rounded += code.fours(builder.fmul(whole, grain))
            pairs.put(builder.trunc(builder.fptosi(whole, INTEGERS), SHORTS), i * LANES // 2)
        for first, four in zip(firsts, rounded, strict=True):
            rows.put(four, 1, first)
        return grain

    def pull(firsts: list[Any], fetches: list[Any], grain: Any) -> None:
        factors = [code.spread(pairs.item(i)) for i in range(TRIP_ROWS // 2)]
        with code.loop(width, X.lanes) as j:
            sums = [INTEGERS(None)] * 2
            for i, factor in enumerate(factors):
                stream, row = divmod(2 * i, 4)
                upper, lower = (X.vector(code.index(firsts[stream], row + k), j) for k in (0, 1))
                if not row:
                    fetches[stream](LANES // 8)
                halves = code.interleave(upper, lower)
                sums = [code.multiply_add(factor, *both) for both in zip(halves, sums, strict=True)]
            for at, total in zip((j, code.index(j, LANES)), sums, strict=True):
                out.put(code.multiply_add(code.floats(total), grain, out.vector(at)), at)

    with code.loop(width, LANES) as j:
        out.put(FLOATS(None), j)
    with code.loop(code.times(trips, 4), 4) as first:
        firsts = code.streams(first, code.times(trips, TRIP_ROWS))
        coming = (X.address(code.index(row, 4), 0) for row in firsts)
        fetches = [code.fetch_from(start, code.index(64)) for start in coming]
        scores = score(firsts[:2], fetches[:2]) + score(firsts[2:], fetches[2:])
        pull(firsts, fetches, turn(firsts, scores))
    with code.loop(width, X.lanes) as j:
        places = j, code.index(j, LANES)
        for at, vector in zip(places, code.restore_order(*map(out.vector, places)), strict=True):
            out.put(vector, at)
