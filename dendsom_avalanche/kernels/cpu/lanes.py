"""Vector instructions for Numba code, chiefly a vector of 32 floats.

LLVM splits it over the registers of the processor at hand (2 of AVX-512, 4 of AVX2, 8 of NEON),
so a tile's sums stay out of memory while a patch streams past. Arrays must be C-ordered
with 32-bit elements, and `at` counts elements from their start, unchecked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

WIDTH = 32
RUN = 16
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
SEVERAL = 6 if "+avx512f" in _FEATURES else 3
"""So many sums of lanes fit the registers at once."""

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _call(builder: Any, name: str, result: Any, arguments: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, arguments, **flags)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, element: Any) -> Any:
    is_pointer = isinstance(kind, types.CPointer)
    data = array if is_pointer else context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), element.as_pointer())


def _repeat(builder: Any, value: Any, times: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, times)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, times)(None))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0], WIDTH)

    return _LANES(types.float32), emit


@intrinsic
def between(_: Any, lanes: Any, first: Any, last: Any) -> Any:
    """The lanes [first, last), and 0 in the others."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = ir.VectorType(_INT32, WIDTH)(list(range(WIDTH)))
        low, high = (_repeat(builder, bound, WIDTH) for bound in arguments[1:])
        inside = builder.and_(
            builder.icmp_signed(">=", numbers, low), builder.icmp_signed("<", numbers, high)
        )
        return builder.select(inside, arguments[0], _VECTOR(None))

    return _LANES(_LANES, types.int32, types.int32), emit


@intrinsic
def pointer(_: Any, array: Any, at: Any) -> Any:
    """A place in an array of float32, from which a loop can count without a sum in each round."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _address(context, builder, array, arguments[0], arguments[1], ir.FloatType())

    return types.CPointer(types.float32)(array, types.intp), emit


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _address(context, builder, array, arguments[0], arguments[1], _VECTOR), align=4
        )

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments[0], arguments[1], _VECTOR)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, _LANES), emit


def _multiply_add(builder: Any, arguments: Any) -> Any:
    kind = arguments[0].type
    name = f"llvm.fmuladd.v{WIDTH}f32" if kind == _VECTOR else "llvm.fmuladd.f32"
    return _call(builder, name, kind, arguments)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Of lanes or of single float32, which round alike."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _multiply_add(builder, arguments)

    return addend(addend, addend, addend), emit


@intrinsic
def several(_: Any, value: Any) -> Any:
    """A tuple of `SEVERAL` times the value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.pack_array(builder, [arguments[0]] * SEVERAL)

    return types.UniTuple(value, SEVERAL)(value), emit


@intrinsic
def multiply_add_each(_: Any, values: Any, starts: Any, at: Any, weights: Any, sums: Any) -> Any:
    """`sums[j] + values[starts[j] + at] * weights` for each j. Without weights, the square."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, results = context.make_array(values)(context, builder, arguments[0]).data, []
        for j, total in enumerate(cgutils.unpack_tuple(builder, arguments[4])):
            start = builder.extract_value(arguments[1], j)
            value = builder.load(builder.gep(data, [builder.add(start, arguments[2])]))
            factors = [value, value]
            if weights == _LANES:
                factors = [_repeat(builder, value, WIDTH), arguments[3]]
            results.append(_multiply_add(builder, [*factors, total]))
        return cgutils.pack_array(builder, results)

    return sums(values, starts, types.intp, weights, sums), emit


@intrinsic
def largest(_: Any, lanes: Any) -> Any:
    """The greatest lane. None may be NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.v{WIDTH}f32"
        return _call(builder, name, ir.FloatType(), arguments, fastmath=("nnan", "nsz"))

    return types.float32(_LANES), emit


@intrinsic
def first_equal(_: Any, left: Any, right: Any) -> Any:
    """The lowest lane in which two vectors agree."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered("==", *arguments), ir.IntType(WIDTH))
        return builder.zext(builder.cttz(mask, cgutils.false_bit), ir.IntType(64))

    return types.int64(_LANES, _LANES), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the lanes there. They need not exist."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for line in range(0, WIDTH, 16):
            at = builder.add(arguments[1], arguments[1].type(line))
            address = _address(context, builder, array, arguments[0], at, ir.IntType(8))
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *map(_INT32, (0, 3, 1))])

    return types.void(array, types.intp), emit


@intrinsic
def copy_run(_: Any, target: Any, at: Any, source: Any, source_at: Any, addend: Any) -> Any:
    """Copy `RUN` elements, adding an integer to the bits of each."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        run = ir.VectorType(_INT32, RUN)
        write = _address(context, builder, target, arguments[0], arguments[1], run)
        read = _address(context, builder, source, arguments[2], arguments[3], run)
        sums = builder.add(builder.load(read, align=4), _repeat(builder, arguments[4], RUN))
        builder.store(sums, write, align=4)

    return types.void(target, types.intp, source, types.intp, types.int32), emit


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit
