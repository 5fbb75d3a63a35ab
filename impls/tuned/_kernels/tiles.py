"""The innermost loops of floating-point and int16 products, with their sums held in registers.

LLVM does not find this form by itself. Python's `for` runs once, as the code is written, and so
unrolls; `code.loop` is a loop in that code. Rows are read in whole vectors, past their ends.

Both loops also fetch what is needed next into the cache. `coming` is its address, and the bytes
to move on at each fetch: asked for in one burst, most would be ignored.
"""

from itertools import count
from typing import Any

from numba import types
from numba.extending import intrinsic

from .vectors import LANES, REGISTERS, Code, Matrix, written_by

# A tile's sums take three quarters of the registers.
HEIGHT, ACROSS = 6, REGISTERS // 8  # rows and vectors of the result, in `add_tile`
ACROSS_ALONE = REGISTERS // 2  # vectors, for one row of a product with int16
DOT_HEIGHT, ROUNDED_DOT_HEIGHT = 3 * REGISTERS // 16, 5  # rows of the result, in `dot_tiles`
COMING = types.UniTuple(types.intp, 2)


@intrinsic
def add_tile(typing: Any, out: Any, left: Any, right: Any, factor: Any, coming: Any) -> Any:
    """out += factor·left·right, for at most HEIGHT rows of at most ACROSS whole vectors.

    Sides of int32 hold pairs of int16: two columns of `left`, or two rows of `right`. A `right`
    of int16 is paired on the way. An `out` of int32 is exact, and ignores the factor.
    It fetches once for each row of `right`; if that is of int16, once for each vector.
    """
    factor = types.float64 if out.dtype == types.float64 else types.float32
    return written_by(_add_tile, out, left, right, factor, COMING)


def _add_tile(
    code: Code, out: Matrix, left: Matrix, right: Matrix, factor: Any, coming: Any
) -> None:
    fetch, unpaired, lanes = code.fetcher(coming), right.lanes > LANES, out.lanes

    def load(depth: Any, column: int) -> list[Any]:
        if not unpaired:
            return [right.vector(depth, column)]
        upper = code.builder.add(depth, depth)
        return code.interleave(*(right.vector(code.index(upper, i), column) for i in (0, 1)))

    def store(i: int, totals: list[Any]) -> None:
        if unpaired:
            pairs = zip(totals[::2], totals[1::2], strict=True)
            totals = [total for pair in pairs for total in code.restore_order(*pair)]
        for j, total in zip(count(0, lanes), totals):
            if out.is_float:
                total = code.multiply_add(
                    code.spread(factor, lanes), code.floats(total), out.vector(i, j)
                )
            else:
                total = code.builder.add(total, out.vector(i, j))
            out.put(total, i, j)

    def write(height: int, width: int) -> None:
        sums = [[code.zero(right) for _ in range(width // lanes)] for _ in range(height)]
        with code.loop(left.shape[1]) as depth:
            fetch(width // LANES if unpaired else 1)
            vectors = [vector for j in range(0, width, right.lanes) for vector in load(depth, j)]
            for i, row in enumerate(sums):
                for total, vector in zip(row, vectors, strict=True):
                    code.add_to(total, code.spread(left.item(i, depth), lanes), vector)
        for i, row in enumerate(sums):
            store(i, [code.builder.load(total) for total in row])

    for height in range(1, HEIGHT + 1):
        with code.when(out.shape[0], "==", height):
            across = ACROSS_ALONE if height == 1 and unpaired else ACROSS
            for width in range(right.lanes, across * lanes + 1, right.lanes):
                with code.when(out.shape[1], "==", width):
                    write(height, width)


@intrinsic
def dot_tiles(typing: Any, out: Any, thin: Any, bias: Any, X: Any, coming: Any) -> Any:
    """out = thin·Xᵀ + bias, for at most DOT_HEIGHT rows of whole vectors, and 4 or more rows of X.

    With int16, the limit is ROUNDED_DOT_HEIGHT. It fetches once for each vector of X.
    """
    return written_by(_dot_tiles, out, thin, bias, X, COMING)


def _dot_tiles(code: Code, out: Matrix, thin: Matrix, bias: Matrix, X: Matrix, coming: Any) -> None:
    fetch = code.fetcher(coming)

    def write(height: int, row: Any) -> None:
        tile = DotTile(code, X, height)
        # An int16 product needs a register too. Where they run out, rows are taken two at a time.
        together = 4 if 5 * height + (not X.is_float) < REGISTERS else 2
        for first in range(0, 4, together):
            with code.loop(thin.shape[1], X.lanes) as column:
                for j in range(first, first + together):
                    fetch()
                    x = X.vector(code.index(row, j), column)
                    tile.add(j, x, [thin.vector(i, column) for i in range(height)])
        tile.put(out, bias, 0, row)

    for height in range(1, (DOT_HEIGHT if X.is_float else ROUNDED_DOT_HEIGHT) + 1):
        with code.when(thin.shape[0], "==", height), code.loop(X.shape[0], 4) as row:
            write(height, code.at_most(row, code.index(X.shape[0], -4)))  # the last tile overlaps


class DotTile:
    """The sums of the products of four rows with `height` others, of the same kind as X."""

    def __init__(self, code: Code, X: Matrix, height: int) -> None:
        self.code, self.sums = code, [[code.zero(X) for _ in range(4)] for _ in range(height)]

    def add(self, j: int, vector: Any, others: list[Any]) -> None:
        """A vector of row j of the four, and one of each other row."""
        for sums, other in zip(self.sums, others, strict=True):
            self.code.add_to(sums[j], other, vector)

    def totals(self) -> list[Any]:
        return [self.code.totals(sums) for sums in self.sums]

    def put(self, out: Matrix, bias: Matrix, first: Any, column: Any) -> None:
        for i, total in enumerate(self.totals()):
            level = self.code.spread(bias.item(row := self.code.index(first, i)), 4)
            out.put(self.code.builder.fadd(total, level), row, column)
