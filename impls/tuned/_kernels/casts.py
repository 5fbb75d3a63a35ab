"""Rows on their way from float64 to int16, a block at a time.

A block has a few rows from each stream. Its unit is only known once all of it has been read, so
it waits in float32. The sweep that reads the next block also rounds it, which hides that work in
the wait for memory.
"""

from functools import partial, reduce
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .vectors import FLOATS, LANES, SHORTS, STREAMS, Code, Matrix, written_by

TOP = 32766  # the largest size in a block, in units, before dithering adds up to 1
TINY = np.float32(1e-30)  # added to a unit, so that zeros can be divided by it
_TURN = types.UniTuple(types.intp, 3)
_AHEAD = 128  # items that are fetched early, of both X and `out`


@intrinsic
def swap_block(
    typing: Any,
    out: Any,
    waiting: Any,
    moments: Any,
    X: Any,
    columns: Any,
    dither: Any,
    scale: Any,
    turn: Any,
) -> Any:
    """Write rint(waiting·scale + dither) to `out`, and X·columns[0] + columns[1] in its place.

    turn: in each stream, the first row of `out`, that of X, and the count of rows.
    For each row, `dither` moves on by a vector.
    X has LANES or more columns, the last LANES of which go to the last vector of `moments`.
    moments[0] and [1] take on the sums and squares, and [2, 0] gets the largest size.
    """
    return written_by(_swap_block, out, waiting, moments, X, columns, dither, types.float32, _TURN)


def _swap_block(
    code: Code,
    out: Matrix,
    waiting: Matrix,
    moments: Matrix,
    X: Matrix,
    columns: Matrix,
    dither: Matrix,
    scale: Any,
    turn: Any,
) -> None:
    builder, peak, scale = code.builder, code.zero(waiting), code.spread(scale)
    *firsts, count = code.unpack(turn)

    def give(value: Any, noise: Any, row: Any, column: Any) -> None:
        out.prefetch(row, code.index(column, _AHEAD))
        bits = code.low_bits(code.multiply_add(value, scale, noise))
        out.put(builder.trunc(bits, SHORTS), row, column)

    def take(terms: list[Any], row: Any, column: Any) -> Any:
        for ahead in range(_AHEAD, _AHEAD + LANES, 8):
            X.prefetch(row, code.index(column, ahead))
        return builder.fptrunc(
            code.multiply_add(X.vector(row, column, lanes=LANES), *terms), FLOATS
        )

    def swap(at: Any, slot: Any, column: Any) -> None:
        """One vector of each stream."""
        rows = (code.streams(builder.add(first, at), X.shape[0]) for first in firsts)
        terms, sizes = [columns.vector(i, column, lanes=LANES) for i in (0, 1)], []
        sums, squares = moments.vector(0, slot), moments.vector(1, slot)
        room, start = code.times(slot, STREAMS), code.times(at, STREAMS * LANES)
        for i, (target, source) in enumerate(zip(*rows, strict=True)):
            noise = dither.vector(code.index(builder.add(start, column), i * LANES))
            give(waiting.vector(at, place := code.index(room, i * LANES)), noise, target, column)
            waiting.put(value := take(terms, source, column), at, place)
            sums, squares = builder.fadd(sums, value), code.multiply_add(value, value, squares)
            sizes.append(code.each("fabs", value))
        moments.put(sums, 0, slot)
        moments.put(squares, 1, slot)
        builder.store(reduce(code.larger, [*sizes, builder.load(peak)]), peak)

    with code.loop(count) as at:
        code.each_vector(X.shape[1], partial(swap, at))
    moments.put(code.across(code.larger, builder.load(peak)), 2, 0)
