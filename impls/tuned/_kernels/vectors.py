"""The means to write LLVM's vector instructions into a kernel.

Those on floats suit any processor. Those on int16 need x86's AVX2, where one instruction
multiplies two vectors and adds each pair of neighbours into an int32.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
_AVX512 = "+avx512bw" in _FEATURES
LANES = 16 if _AVX512 else 8  # float32 values, or pairs of int16, in a vector
REGISTERS = 32 if _AVX512 else 16
MULTIPLIES_PAIRS = "+avx2" in _FEATURES
STREAMS = 4  # far parts of an array that are read side by side: memory serves one more slowly

_INT = ir.IntType(32)
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT, LANES)
SHORTS, _PAIRS = (ir.VectorType(ir.IntType(16), lanes) for lanes in (LANES, 2 * LANES))
_MULTIPLY_PAIRS = "llvm.x86.avx512.pmaddw.d.512" if _AVX512 else "llvm.x86.avx2.pmadd.wd"
_INTERLEAVED_ORDER = sorted(range(2 * LANES), key=lambda column: column % 8 >= 4)


class Code:
    """The body of a function that is being written."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def index(self, value: Any, plus: int = 0) -> Any:
        value = cgutils.intp_t(value) if isinstance(value, int) else value
        return self.builder.add(value, cgutils.intp_t(plus))

    def times(self, index: Any, factor: int) -> Any:
        return self.builder.mul(index, self.index(factor))

    def over(self, index: Any, divisor: int) -> Any:
        return self.builder.udiv(index, self.index(divisor))

    @contextmanager
    def loop(self, stop: Any, step: int = 1) -> Iterator[Any]:
        with cgutils.for_range_slice(self.builder, self.index(0), stop, self.index(step)) as at:
            yield at[0]

    def each_vector(self, width: Any, write: Callable[[Any, Any], None]) -> None:
        """write(slot, column), over LANES or more columns. The last vector ends at the last one."""
        with self.loop(end := self.index(width, -LANES), LANES) as slot:
            write(slot, slot)
        write(self.builder.and_(self.index(width, -1), self.index(-LANES)), end)

    def streams(self, row: Any, rows: Any) -> list[Any]:
        """This row of each stream. Of so many rows, stream i starts at i·rows // STREAMS."""
        starts = (self.over(self.times(rows, i), STREAMS) for i in range(STREAMS))
        return [self.builder.add(start, row) for start in starts]

    def when(self, left: Any, comparison: str, right: int) -> Any:
        return self.builder.if_then(self.builder.icmp_signed(comparison, left, self.index(right)))

    def at_most(self, value: Any, limit: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", value, limit), value, limit)

    def unpack(self, values: Any) -> list[Any]:
        return list(cgutils.unpack_tuple(self.builder, values))

    def zero(self, X: "Matrix") -> Any:
        """A variable that holds a vector, for sums of products with X."""
        kind = ir.VectorType(X.element, X.lanes) if X.is_float else INTEGERS
        return self.variable(kind(None))

    def variable(self, start: Any) -> Any:
        return cgutils.alloca_once_value(self.builder, start)

    def floats(self, vector: Any) -> Any:
        is_whole = isinstance(vector.type.element, ir.IntType)
        return self.builder.sitofp(vector, FLOATS) if is_whole else vector

    def each(self, function: str, vector: Any) -> Any:
        """One of LLVM's functions, of each float32."""
        return self._call(f"llvm.{function}.v{LANES}f32", FLOATS, vector)

    def low_bits(self, vector: Any) -> Any:
        """Vectors of int32, whose lower halves are the nearest int16."""
        # With a flag of its own, Numba does not let this sum be reordered.
        shifted = self.builder.fadd(vector, FLOATS([1.5 * 2**23] * LANES), flags=["contract"])
        return self.builder.bitcast(shifted, INTEGERS)

    def paired(self, low: Any, high: Any) -> Any:
        """The lower halves of two vectors of int32, side by side."""
        upper = self.builder.shl(high, INTEGERS([16] * LANES))
        return self.builder.or_(self.builder.and_(low, INTEGERS([0xFFFF] * LANES)), upper)

    def larger(self, left: Any, right: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", left, right), left, right)

    def across(self, combine: Callable[[Any, Any], Any], vector: Any) -> Any:
        """Each lane gets all lanes combined."""
        for bit in range(LANES.bit_length() - 1):
            vector = combine(
                vector, self._pick(vector, vector, [i ^ 1 << bit for i in range(LANES)])
            )
        return vector

    def multiply_add(self, left: Any, right: Any, start: Any) -> Any:
        """Where `start` is of integers, the others hold pairs of int16."""
        if start.type == INTEGERS:
            pairs = (self.builder.bitcast(side, _PAIRS) for side in (left, right))
            return self.builder.add(start, self._call(_MULTIPLY_PAIRS, INTEGERS, *pairs))
        product = self.builder.fmul(left, right, flags=["contract"])
        return self.builder.fadd(start, product, flags=["contract"])

    def add_to(self, variable: Any, left: Any, right: Any) -> None:
        self.builder.store(self.multiply_add(left, right, self.builder.load(variable)), variable)

    def spread(self, value: Any, lanes: int = LANES) -> Any:
        first = self.builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
        return self._pick(first, first, [0] * lanes)

    def interleave(self, upper: Any, lower: Any) -> list[Any]:
        """Two vectors of int16 as two of pairs, in the order that takes one instruction each."""
        halves = _INTERLEAVED_ORDER[:LANES], _INTERLEAVED_ORDER[LANES:]
        lanes = [[j + row for j in half for row in (0, 2 * LANES)] for half in halves]
        return [self._pick(upper, lower, half) for half in lanes]

    def restore_order(self, first: Any, second: Any) -> list[Any]:
        """Of the sums that those two have given."""
        places = [_INTERLEAVED_ORDER.index(j) for j in range(2 * LANES)]
        return [self._pick(first, second, half) for half in (places[:LANES], places[LANES:])]

    def joined(self, parts: list[Any]) -> list[Any]:
        """Short vectors end to end, as whole ones."""
        while (lanes := 2 * parts[0].type.count) <= LANES:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [self._pick(*pair, list(range(lanes))) for pair in pairs]
        return parts

    def split(self, vector: Any, lanes: int) -> list[Any]:
        starts = range(0, LANES, lanes)
        return [self._pick(vector, vector, list(range(i, i + lanes))) for i in starts]

    def totals(self, variables: list[Any]) -> Any:
        """The sum of the lanes of each of four variables, as a vector of four."""

        def add(left: Any, right: Any, lanes: list[int], distance: int) -> Any:
            others = [lane + distance for lane in lanes]
            return self.builder.fadd(*(self._pick(left, right, part) for part in (lanes, others)))

        def merge(left: Any, right: Any, run: int) -> Any:
            """Half as many partial sums of each, in alternate runs of this length."""
            return add(left, right, [i + (LANES - run) * (i // run % 2) for i in range(LANES)], run)

        a, b, c, d = (self.floats(self.builder.load(variable)) for variable in variables)
        sums = merge(merge(a, b, 1), merge(c, d, 1), 2)
        while (half := sums.type.count // 2) >= 4:
            sums = add(sums, sums, list(range(half)), half)
        return sums

    def fetcher(self, coming: Any) -> Callable[..., None]:
        """Writes the next fetches, from an address that moves on at a pace."""
        start, pace = self.unpack(coming)
        address = self.variable(start)

        def fetch(count: int = 1) -> None:
            for _ in range(count):
                now = self.builder.load(address)
                self.prefetch(self.builder.inttoptr(now, cgutils.voidptr_t))
                self.builder.store(self.builder.add(now, pace), address)

        return fetch

    def fetcher_of_streams(self, X: "Matrix", row: Any, pace: Any) -> Callable[[], None]:
        """The same for every stream of X at once, from this row."""
        starts = [X._pointer((at, 0), ir.IntType(8)) for at in self.streams(row, X.shape[0])]
        done = self.variable(self.index(0))

        def fetch() -> None:
            offset = self.builder.load(done)
            for start in starts:
                self.prefetch(self.builder.gep(start, [offset]))
            self.builder.store(self.builder.add(offset, pace), done)

        return fetch

    def prefetch(self, pointer: Any) -> None:
        hints = _INT(0), _INT(3), _INT(1)  # read, nearest cache, data
        self._call("llvm.prefetch.p0", ir.VoidType(), pointer, *hints)

    def load_first(self, pointer: Any, kind: Any, count: Any) -> Any:
        limits = self.spread(self.builder.trunc(count, _INT), kind.count)
        mask = self.builder.icmp_signed("<", limits.type(list(range(kind.count))), limits)
        name = f"llvm.masked.load.v{kind.count}{kind.element.intrinsic_name}.p0"
        return self._call(name, kind, pointer, _INT(2), mask, kind(None))

    def _call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, arguments)

    def _pick(self, left: Any, right: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(left, right, ir.VectorType(_INT, len(lanes))(lanes))


class Matrix:
    """An array argument of that function. Nothing checks its bounds."""

    def __init__(self, code: Code, kind: Any, value: Any) -> None:
        self.code, self.builder, self.kind = code, code.builder, kind
        self.array = code.context.make_array(kind)(code.context, code.builder, value)
        self.shape = code.unpack(self.array.shape)
        self.element = code.context.get_data_type(kind.dtype)
        self.is_float = isinstance(kind.dtype, types.Float)
        self.lanes = 32 * LANES // kind.dtype.bitwidth

    def item(self, *at: Any) -> Any:
        return self.builder.load(self._address(*at))

    def vector(self, *at: Any, lanes: int = 0, first: Any = None) -> Any:
        """With `first`, only so many lanes are read, and the others are zero."""
        kind = ir.VectorType(self.element, lanes or self.lanes)
        if first is not None:
            return self.code.load_first(self._pointer(at, kind), kind, first)
        return self.builder.load(self._pointer(at, kind), align=2)

    def put(self, vector: Any, *at: Any) -> None:
        self.builder.store(vector, self._pointer(at, vector.type), align=2)

    def prefetch(self, *at: Any) -> None:
        self.code.prefetch(self._pointer(at, ir.IntType(8)))

    def _pointer(self, at: tuple[Any, ...], pointee: Any) -> Any:
        """Into a row without gaps. A stride that LLVM does not know slows a tile by a third."""
        item = self.builder.gep(self._address(*at[:-1], 0), [self.code.index(at[-1])])
        return self.builder.bitcast(item, pointee.as_pointer())

    def _address(self, *at: Any) -> Any:
        indices = [self.code.index(value) for value in at]
        return cgutils.get_item_pointer(
            self.code.context, self.builder, self.kind, self.array, indices
        )


def written_by(write: Any, *kinds: Any) -> Any:
    """What `@intrinsic` needs, for a function whose body is `write(code, *arguments)`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        code = Code(context, builder)
        pairs = zip(kinds, values, strict=True)
        write(code, *(Matrix(code, *p) if isinstance(p[0], types.Array) else p[1] for p in pairs))

    return types.void(*kinds), generate


@intrinsic
def prefetch(typing: Any, X: Any, row: Any, column: Any) -> Any:
    """Start X[row, column] on its way to the cache. It may lie past the end."""
    return written_by(lambda code, X, *at: X.prefetch(*at), X, types.intp, types.intp)


@intrinsic
def use_widest_vectors(typing: Any) -> Any:
    """In the caller's loops. On Intel's processors LLVM takes half of AVX-512's width otherwise."""
    # llvmlite's own `add` only knows the attributes that have no value.
    wish = f'"prefer-vector-width"="{32 * LANES}"'
    return written_by(lambda code: set.add(code.builder.function.attributes, wish))
