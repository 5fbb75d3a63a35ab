"""Two float64 rows on their way into one row of pairs of int16."""

from typing import Any

from numba.extending import intrinsic

from .vectors import FLOATS, LANES, Code, Matrix, written_by


@intrinsic
def pair_rows(
    typing: Any, out: Any, squares: Any, x: Any, z: Any, shift: Any, scales: Any, u: Any, v: Any
) -> Any:
    """out = the pairs ((x - shift)·scales + u, (z - shift)·scales + v), of LANES or more values.

    `squares` takes on theirs. Its last vector is for the last LANES columns.
    """
    return written_by(_pair_rows, out, squares, x, z, shift, scales, u, v)


def _pair_rows(code: Code, *arguments: Matrix) -> None:
    builder, (out, squares, x, z, shift, scales, u, v) = code.builder, arguments

    def write(slot: Any, column: Any) -> None:
        less, total, bits = shift.vector(column, lanes=LANES), squares.vector(slot), []
        for row, dither in ((x, u), (z, v)):
            value = builder.fptrunc(builder.fsub(row.vector(column, lanes=LANES), less), FLOATS)
            value = code.multiply_add(value, scales.vector(column), dither.vector(column))
            total = code.multiply_add(value, value, total)
            bits.append(code.low_bits(value))
        out.put(code.paired(*bits), column)
        squares.put(total, slot)

    code.each_vector(shift.shape[0], write)
