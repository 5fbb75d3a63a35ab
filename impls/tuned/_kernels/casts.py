"""Rows on their way from float64 to int16, a block at a time.

A block's unit is only known once all of it has been read, so it waits in float32. The sweep that
reads the next block also rounds it, which hides that work in the wait for memory.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .dither import GOLDEN
from .tiles import COMING
from .vectors import FLOATS, INTEGERS, LANES, SHORTS, Code, Matrix, written_by

TOP = 32766  # the largest size in a block, in units, before dithering adds up to 1
TINY = np.float32(1e-30)  # added to a unit, so that zeros can be divided by it
_TURN = types.UniTuple(types.intp, 2)
_ONE = 2**16  # of a number with 16 bits after the point


@intrinsic
def swap_block(
    typing: Any,
    out: Any,
    waiting: Any,
    moments: Any,
    X: Any,
    shift: Any,
    dither: Any,
    scale: Any,
    turn: Any,
    coming: Any,
    written: Any,
) -> Any:
    """Write floor(waiting·scale + dither) to `out`, and X - shift to `waiting` in its place.

    turn: the first row of `out`, and the count of rows. For each row, the dither moves on.
    X has LANES or more columns, the last LANES of which go to the last vector of `waiting` and
    `moments`. moments[0] and [1] take on the sums and squares, and [2, 0] gets the largest size.
    It fetches from `coming` for each cache line of X, and from `written` for each of `out`.
    """
    kinds = out, waiting, moments, X, shift, dither, types.float32, _TURN, COMING, COMING
    return written_by(_swap_block, *kinds)


def _swap_block(
    code: Code,
    out: Matrix,
    waiting: Matrix,
    moments: Matrix,
    X: Matrix,
    shift: Matrix,
    dither: Matrix,
    scale: Any,
    turn: Any,
    coming: Any,
    written: Any,
) -> None:
    builder, fetch, fetch_out = code.builder, code.fetcher(coming), code.fetcher(written)
    first, count = code.unpack(turn)
    sums, squares, peak, noise = *(code.zero(waiting) for _ in range(3)), code.zero(out)

    def fixed(vector: Any, factor: Any) -> Any:
        return builder.fptosi(builder.fmul(vector, factor), INTEGERS)

    one = FLOATS([_ONE] * LANES)
    scale = builder.fmul(code.spread(scale), one)

    def give(row: Any, slot: Any, column: Any) -> None:
        fraction = builder.and_(builder.load(noise), INTEGERS([_ONE - 1] * LANES))
        builder.store(builder.add(fraction, INTEGERS([GOLDEN // _ONE] * LANES)), noise)
        value = builder.add(fixed(waiting.vector(row, slot), scale), fraction)
        whole = builder.ashr(value, INTEGERS([16] * LANES))
        out.put(builder.trunc(whole, SHORTS), builder.add(first, row), column)

    def take(row: Any, slot: Any, column: Any, less: Any) -> None:
        for _ in range(LANES // 8):
            fetch()
        value = builder.fptrunc(builder.fsub(X.vector(row, column, lanes=LANES), less), FLOATS)
        waiting.put(value, row, slot)
        builder.store(builder.fadd(builder.load(sums), value), sums)
        code.add_to(squares, value, value)
        builder.store(code.larger(code.each("fabs", value), builder.load(peak)), peak)

    with code.loop(X.shape[1], LANES) as slot:
        column = code.at_most(slot, code.index(X.shape[1], -LANES))  # the last vector overlaps
        less = shift.vector(column, lanes=LANES)
        for i, total in enumerate((sums, squares)):
            builder.store(moments.vector(i, slot), total)
        with code.loop(count, 32 // LANES):
            fetch_out()
        builder.store(fixed(dither.vector(column), one), noise)
        for row in code.unrolled(count, 4):
            give(row, slot, column)
            take(row, slot, column, less)
        for i, total in enumerate((sums, squares)):
            moments.put(builder.load(total), i, slot)
    moments.put(code.across(code.larger, builder.load(peak)), 2, 0)
