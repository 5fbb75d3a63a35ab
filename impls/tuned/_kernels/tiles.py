"""The innermost loops of float32 products, with their sums held in registers.

LLVM does not find this form by itself. Python's `for` runs once, as the code is written, and so
unrolls; `code.loop` is a loop in that code. Rows are read in whole vectors, past their ends.

Both loops also fetch what is needed next into the cache. `coming` is its address, and the bytes
to move on at each fetch: asked for in one burst, most would be ignored.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from .vectors import LANES, REGISTERS, Code, Matrix, written_by

# A tile's sums take three quarters of the registers.
HEIGHT, ACROSS = 6, REGISTERS // 8  # rows and vectors of the result, in `add_tile`
DOT_HEIGHT = 3 * REGISTERS // 16  # rows of the result, in `dot_tiles`
_COMING = types.UniTuple(types.intp, 2)


@intrinsic
def add_tile(typing: Any, out: Any, left: Any, right: Any, factor: Any, coming: Any) -> Any:
    """out += factor·left·right, for at most HEIGHT rows of at most ACROSS whole vectors.

    It fetches once for each row of `right`.
    """
    return written_by(_add_tile, out, left, right, types.float32, _COMING)


def _add_tile(
    code: Code, out: Matrix, left: Matrix, right: Matrix, factor: Any, coming: Any
) -> None:
    fetch = code.fetcher(coming)

    def write(height: int, columns: range) -> None:
        sums = {(i, j): code.zero() for i in range(height) for j in columns}
        with code.loop(right.shape[0]) as depth:
            fetch()
            vectors = {j: right.vector(depth, j) for j in columns}
            for i, j in sums:
                code.add_to(sums[i, j], code.spread(left.item(i, depth)), vectors[j])
        for i, j in sums:
            total = code.builder.load(sums[i, j])
            out.put(code.multiply_add(code.spread(factor), total, out.vector(i, j)), i, j)

    for height in range(1, HEIGHT + 1):
        with code.when(out.shape[0], "==", height):
            for width in range(LANES, ACROSS * LANES + 1, LANES):
                with code.when(out.shape[1], "==", width):
                    write(height, range(0, width, LANES))


@intrinsic
def dot_tiles(typing: Any, out: Any, thin: Any, bias: Any, X: Any, coming: Any) -> Any:
    """out = thin·Xᵀ + bias, for at most DOT_HEIGHT rows of whole vectors, and 4 or more rows of X.

    It fetches once for each vector of X.
    """
    return written_by(_dot_tiles, out, thin, bias, X, _COMING)


def _dot_tiles(code: Code, out: Matrix, thin: Matrix, bias: Matrix, X: Matrix, coming: Any) -> None:
    fetch = code.fetcher(coming)

    def write(height: int, row: Any) -> None:
        sums = [[code.zero() for _ in range(4)] for _ in range(height)]
        with code.loop(thin.shape[1], LANES) as column:
            weights = [thin.vector(i, column) for i in range(height)]
            for j in range(4):
                fetch()
                x = X.vector(code.index(row, j), column)
                for i in range(height):
                    code.add_to(sums[i][j], weights[i], x)
        for i in range(height):
            out.put(code.builder.fadd(code.totals(sums[i]), code.spread(bias.item(i), 4)), i, row)

    for height in range(1, DOT_HEIGHT + 1):
        with code.when(thin.shape[0], "==", height), code.loop(X.shape[0], 4) as row:
            write(height, code.at_most(row, code.index(X.shape[0], -4)))  # the last tile overlaps
