"""One vector of a row, on its way from X to a block. Each may pass the ends of its arrays."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from .vectors import LANES, Code, Matrix, written_by

_SCALES = types.UniTuple(types.float32, 4)


@intrinsic
def scale_vector(typing: Any, out: Any, at: Any, x: Any, less: Any, start: Any, scale: Any) -> Any:
    """out[at:] = (x[start:] - less[start:])·scale."""

    def write(
        code: Code, out: Matrix, at: Any, x: Matrix, less: Matrix, start: Any, scale: Any
    ) -> None:
        difference = code.builder.fsub(x.vector(start), less.vector(start))
        out.put(code.builder.fmul(difference, code.spread(scale)), at)

    return written_by(write, out, types.intp, x, less, types.intp, types.float32)


@intrinsic
def pair_vectors(
    typing: Any, out: Any, at: Any, x: Any, y: Any, z: Any, start: Any, scales: Any
) -> Any:
    """out[at:] = the pairs (a·x + b·z, c·y + d·z)[start:] as int16, for the scales a, b, c, d."""

    def write(
        code: Code, out: Matrix, at: Any, x: Matrix, y: Matrix, z: Matrix, start: Any, scales: Any
    ) -> None:
        builder = code.builder
        a, b, c, d = (code.spread(builder.extract_value(scales, i)) for i in range(4))

        def mix(row: Matrix, own: Any, other: Any) -> Any:
            values = code.floats(row.vector(start, lanes=LANES))
            mixed = code.multiply_add(values, own, builder.fmul(z.vector(start), other))
            return code.low_bits(mixed)

        out.put(code.paired(mix(x, a, b), mix(y, c, d)), at)

    return written_by(write, out, types.intp, x, y, z, types.intp, _SCALES)
