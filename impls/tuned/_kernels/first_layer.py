"""A network's first layer in float32, straight from float64 rows.

Units are taken a tile at a time. Those left over from whole tiles come first, in a sweep that
also casts the rows and sums their squares. Every sweep fetches a share of the rows to come, so
memory is never idle. Weights and rows lie in the order in which they are read: a pointer for
each row of them would take more registers than there are.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from fitbench import Array

from . import step
from .products import padded
from .tiles import DOT_HEIGHT, DotTile
from .vectors import FLOATS, LANES, STREAMS, Code, Matrix, written_by


def room_for_layer(units: int, features: int) -> tuple[Array, Array]:
    """The `block` and `coef` of `score_rows`."""
    vectors = -(-features // LANES)
    coef = padded(units // DOT_HEIGHT + 1, vectors, DOT_HEIGHT * LANES)
    return padded(vectors, STREAMS * LANES, zeroed=False), coef


@step
def write_unit(coef: Array, unit: int, weights: Array, factor: float) -> None:
    tile, start = coef[unit // DOT_HEIGHT], unit % DOT_HEIGHT * LANES
    for vector in range(len(tile)):
        out, part = tile[vector, start:], weights[vector * LANES : (vector + 1) * LANES]
        for i in range(len(part)):
            out[i] = factor * part[i]


@intrinsic
def score_rows(
    typing: Any, out: Any, squares: Any, block: Any, coef: Any, bias: Any, X: Any, row: Any
) -> Any:
    """out = coef·xᵀ + bias and squares = ‖x‖², with each stream's rows from `row` on in turn."""
    return written_by(_score_rows, out, squares, block, coef, bias, X, types.intp)


def _score_rows(
    code: Code,
    out: Matrix,
    squares: Matrix,
    block: Matrix,
    coef: Matrix,
    bias: Matrix,
    X: Matrix,
    first: Any,
) -> None:
    builder, (m, d) = code.builder, X.shape
    whole, last = (code.index(size, -1) for size in coef.shape[:2])  # tiles and vectors
    odd = builder.sub(out.shape[0], first_odd := code.times(whole, DOT_HEIGHT))
    pace = code.index(builder.udiv(code.index(8 * LANES), coef.shape[0]), 1)

    def weights(tile: Any, vector: Any, height: int) -> list[Any]:
        return [coef.vector(tile, vector, i * LANES) for i in range(height)]

    def cast(height: int) -> None:
        sums, lengths = DotTile(code, coef, height), DotTile(code, coef, 1)

        def take(vector: Any, count: Any = None) -> None:
            fetch()
            for j, source in enumerate(code.streams(row, m)):
                wide = X.vector(source, code.times(vector, LANES), lanes=LANES, first=count)
                block.put(x := builder.fptrunc(wide, FLOATS), vector, j * LANES)
                sums.add(j, x, weights(whole, vector, height))
                lengths.add(j, x, [x])

        with code.loop(last) as vector:
            take(vector)
        take(last, builder.sub(d, code.times(last, LANES)))
        squares.put(*lengths.totals(), at)
        sums.put(out, bias, first_odd, at)

    with code.loop(out.shape[1], STREAMS) as at:
        row = builder.add(first, code.over(at, STREAMS))
        fetch = code.fetcher_of_streams(X, code.index(row, 1), pace)
        for height in range(DOT_HEIGHT):
            with code.when(odd, "==", height):
                cast(height)
        with code.loop(whole) as tile:
            sums = DotTile(code, coef, DOT_HEIGHT)
            with code.loop(coef.shape[1]) as vector:
                fetch()
                for j in range(STREAMS):
                    sums.add(j, block.vector(vector, j * LANES), weights(tile, vector, DOT_HEIGHT))
            sums.put(out, bias, code.times(tile, DOT_HEIGHT), at)
