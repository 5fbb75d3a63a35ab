"""Both products with an int16 X in one read of it, where the second depends on the first by row.

A few rows are scored, and are multiplied again while they are still in the nearest cache. That
second product fetches the next rows, so the whole takes little longer than the read.
"""

from functools import reduce
from typing import Any

from numba.extending import intrinsic

from .casts import TINY
from .vectors import FLOATS, INTEGERS, LANES, SHORTS, Code, Matrix, written_by

TRIP_ROWS = 16
_AT_ONCE = 8  # rows whose scores are summed side by side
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

    def score(first: Any) -> list[Any]:
        """In fours."""
        sums = [code.zero(X) for _ in range(_AT_ONCE)]
        with code.loop(width, X.lanes) as j:
            for i, total in enumerate(sums):
                code.add_to(total, thin.vector(j), X.vector(code.index(first, i), j))
        return [code.totals(sums[i : i + 4]) for i in range(0, _AT_ONCE, 4)]

    def turn(first: Any, scores: list[Any]) -> Any:
        """Returns the grain of `pairs`."""
        places = [code.index(first, i) for i in range(0, TRIP_ROWS, LANES)]
        values = []
        for at, vector in zip(places, scores, strict=True):
            rows.put(vector, 0, at)
            values.append(code.multiply_add(rows.vector(2, at), vector, rows.vector(1, at)))
        most = code.across(code.larger, reduce(code.larger, [code.each("fabs", v) for v in values]))
        grain = code.multiply_add(
            most, FLOATS([1 / _LARGEST] * LANES), FLOATS([float(TINY)] * LANES)
        )
        for i, (at, value) in enumerate(zip(places, values, strict=True)):
            whole = code.each("rint", builder.fdiv(value, grain))
            rows.put(builder.fmul(whole, grain), 1, at)
            pairs.put(builder.trunc(builder.fptosi(whole, INTEGERS), SHORTS), i * LANES // 2)
        return grain

    def pull(first: Any, grain: Any) -> None:
        factors = [code.spread(pairs.item(i)) for i in range(TRIP_ROWS // 2)]
        fetch = code.fetch_from(X.address(code.index(first, TRIP_ROWS), 0), code.index(4 * LANES))
        with code.loop(width, X.lanes) as j:
            sums = [INTEGERS(None)] * 2
            for i, factor in enumerate(factors):
                upper, lower = (X.vector(code.index(first, 2 * i + k), j) for k in (0, 1))
                fetch()
                fetch()
                halves = code.interleave(upper, lower)
                sums = [code.multiply_add(factor, *both) for both in zip(halves, sums, strict=True)]
            for at, total in zip((j, code.index(j, LANES)), sums, strict=True):
                out.put(code.multiply_add(code.floats(total), grain, out.vector(at)), at)

    with code.loop(width, LANES) as j:
        out.put(FLOATS(None), j)
    with code.loop(X.shape[0], TRIP_ROWS) as first:
        fours = [v for i in range(0, TRIP_ROWS, _AT_ONCE) for v in score(code.index(first, i))]
        pull(first, turn(first, code.joined(fours)))
    with code.loop(width, X.lanes) as j:
        places = j, code.index(j, LANES)
        for at, vector in zip(places, code.restore_order(*map(out.vector, places)), strict=True):
            out.put(vector, at)
