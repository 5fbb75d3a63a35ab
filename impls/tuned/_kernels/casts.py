"""A block of rows on its way from float64 to int16, in two sweeps."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from .tiles import COMING
from .vectors import FLOATS, INTEGERS, LANES, SHORTS, Code, Matrix, written_by


@intrinsic
def shift_block(typing: Any, out: Any, moments: Any, X: Any, shift: Any, coming: Any) -> Any:
    """out = X - shift in float32, for LANES or more columns. It fetches a cache line's worth of X.

    moments[0] and [1] take on the columns' sums and squares; the last LANES columns go to their
    last vector. moments[2] gets a vector that holds the largest size.
    """
    return written_by(_shift_block, out, moments, X, shift, COMING)


def _shift_block(
    code: Code, out: Matrix, moments: Matrix, X: Matrix, shift: Matrix, coming: Any
) -> None:
    builder, fetch = code.builder, code.fetcher(coming)
    sums, squares, peak = (code.zero(out) for _ in range(3))
    with code.loop(X.shape[1], LANES) as slot:
        column = code.at_most(slot, code.index(X.shape[1], -LANES))  # the last vector overlaps
        less = shift.vector(column, lanes=LANES)
        for i, total in enumerate((sums, squares)):
            builder.store(moments.vector(i, slot), total)
        with code.loop(X.shape[0]) as row:
            for _ in range(LANES // 8):
                fetch()
            value = builder.fptrunc(builder.fsub(X.vector(row, column, lanes=LANES), less), FLOATS)
            out.put(value, row, column)
            builder.store(builder.fadd(builder.load(sums), value), sums)
            code.add_to(squares, value, value)
            size, most = code.each("fabs", value), builder.load(peak)
            builder.store(builder.select(builder.fcmp_ordered(">", size, most), size, most), peak)
        for i, total in enumerate((sums, squares)):
            moments.put(builder.load(total), i, slot)
    moments.put(builder.load(peak), 2, 0)


@intrinsic
def round_row(typing: Any, out: Any, row: Any, scale: Any, dither: Any) -> Any:
    """out = floor(row·scale + dither), for the whole vectors of `row`."""

    def write(code: Code, out: Matrix, row: Matrix, scale: Any, dither: Matrix) -> None:
        with code.loop(row.shape[0], LANES) as j:
            value = code.multiply_add(row.vector(j), code.spread(scale), dither.vector(j))
            whole = code.builder.fptosi(code.each("floor", value), INTEGERS)
            out.put(code.builder.trunc(whole, SHORTS), j)

    return written_by(write, out, row, types.float32, dither)
