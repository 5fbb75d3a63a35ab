"""The means to write LLVM's vector instructions, which suit any processor, into a kernel."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
LANES = 16 if _AVX512 else 8  # float32 values in a vector
REGISTERS = 32 if _AVX512 else 16

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class Code:
    """The body of a function that is being written."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def index(self, value: Any, plus: int = 0) -> Any:
        value = cgutils.intp_t(value) if isinstance(value, int) else value
        return self.builder.add(value, cgutils.intp_t(plus))

    @contextmanager
    def loop(self, stop: Any, step: int = 1) -> Iterator[Any]:
        with cgutils.for_range_slice(self.builder, self.index(0), stop, self.index(step)) as at:
            yield at[0]

    def when(self, left: Any, comparison: str, right: int) -> Any:
        return self.builder.if_then(self.builder.icmp_signed(comparison, left, self.index(right)))

    def at_most(self, value: Any, limit: Any) -> Any:
        return self.builder.select(self.builder.icmp_signed("<", value, limit), value, limit)

    def zero(self) -> Any:
        """A variable that holds a vector."""
        return cgutils.alloca_once_value(self.builder, _VECTOR(None))

    def multiply_add(self, left: Any, right: Any, start: Any) -> Any:
        product = self.builder.fmul(left, right, flags=["contract"])
        return self.builder.fadd(start, product, flags=["contract"])

    def add_to(self, variable: Any, left: Any, right: Any) -> None:
        self.builder.store(self.multiply_add(left, right, self.builder.load(variable)), variable)

    def spread(self, value: Any, lanes: int = LANES) -> Any:
        first = self.builder.insert_element(_VECTOR(None), value, _INT(0))
        return self._pick(first, first, [0] * lanes)

    def totals(self, variables: list[Any]) -> Any:
        """The sum of the lanes of each of four variables, as a vector of four."""

        def add(left: Any, right: Any, lanes: list[int], distance: int) -> Any:
            others = [lane + distance for lane in lanes]
            return self.builder.fadd(*(self._pick(left, right, part) for part in (lanes, others)))

        def merge(left: Any, right: Any, run: int) -> Any:
            """Half as many partial sums of each, in alternate runs of this length."""
            return add(left, right, [i + (LANES - run) * (i // run % 2) for i in range(LANES)], run)

        a, b, c, d = map(self.builder.load, variables)
        sums = merge(merge(a, b, 1), merge(c, d, 1), 2)
        while (half := sums.type.count // 2) >= 4:
            sums = add(sums, sums, list(range(half)), half)
        return sums

    def fetcher(self, coming: Any) -> Callable[[], None]:
        """Writes the next fetch, from an address that moves on at a pace."""
        start, pace = cgutils.unpack_tuple(self.builder, coming)
        address = cgutils.alloca_once_value(self.builder, start)

        def fetch() -> None:
            self.prefetch(now := self.builder.load(address))
            self.builder.store(self.builder.add(now, pace), address)

        return fetch

    def prefetch(self, address: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        pointer = self.builder.inttoptr(address, cgutils.voidptr_t)
        self.builder.call(function, [pointer, _INT(0), _INT(2), _INT(1)])  # read, level 2, data

    def _pick(self, left: Any, right: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(left, right, ir.VectorType(_INT, len(lanes))(lanes))


class Matrix:
    """An array argument of that function. Nothing checks its bounds."""

    def __init__(self, code: Code, kind: Any, value: Any) -> None:
        self.code, self.builder, self.kind = code, code.builder, kind
        self.array = code.context.make_array(kind)(code.context, code.builder, value)
        self.shape = cgutils.unpack_tuple(code.builder, self.array.shape)

    def item(self, *at: Any) -> Any:
        return self.builder.load(self._address(at, _VECTOR.element))

    def vector(self, *at: Any) -> Any:
        return self.builder.load(self._address(at, _VECTOR), align=4)

    def put(self, vector: Any, *at: Any) -> None:
        self.builder.store(vector, self._address(at, vector.type), align=4)

    def prefetch(self, *at: Any) -> None:
        self.code.prefetch(self.builder.ptrtoint(self._address(at, _INT), cgutils.intp_t))

    def _address(self, at: tuple[Any, ...], pointee: Any) -> Any:
        indices = [self.code.index(value) for value in at]
        item = cgutils.get_item_pointer(
            self.code.context, self.builder, self.kind, self.array, indices
        )
        return self.builder.bitcast(item, pointee.as_pointer())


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
def scale_vector(typing: Any, out: Any, at: Any, x: Any, less: Any, start: Any, scale: Any) -> Any:
    """out[at:] = (x[start:] - less[start:])·scale, for one vector. It may pass their ends."""

    def write(
        code: Code, out: Matrix, at: Any, x: Matrix, less: Matrix, start: Any, scale: Any
    ) -> None:
        difference = code.builder.fsub(x.vector(start), less.vector(start))
        out.put(code.builder.fmul(difference, code.spread(scale)), at)

    return written_by(write, out, types.intp, x, less, types.intp, types.float32)
