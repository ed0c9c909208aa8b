"""SIMD intrinsics for Numba, on a vector of 32 float32 lanes.

LLVM splits the vector over the processor's registers (2 of AVX-512, 4 of AVX2, 8 of NEON), so the
accumulators of 32 units stay in registers throughout a dot product. Arrays must be C-ordered with
32-bit elements. `offset` counts elements from their start, and is not checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model
from numba.types import Type

type Intrinsic = tuple[Any, Callable[..., ir.Value | None]]
"""A Numba signature, and the function that emits its LLVM code."""

WIDTH = 32
COPY_WIDTH = 16
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LOOKAHEAD = 6 if "+avx512f" in _FEATURES else 3
"""The number of dense patches searched together: as many accumulators as fit in registers."""

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT32 = ir.IntType(32)


class _LanesType(Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Type) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _call(
    builder: ir.IRBuilder, name: str, result: ir.Type, args: list[ir.Value], **flags: Any
) -> ir.Value:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, args, **flags)


def element_address(
    context: Any,
    builder: ir.IRBuilder,
    array_type: Type,
    array: ir.Value,
    offset: ir.Value,
    element: ir.Type,
) -> ir.Value:
    is_pointer = isinstance(array_type, types.CPointer)
    data = array if is_pointer else context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), element.as_pointer())


def repeat(builder: ir.IRBuilder, value: ir.Value, times: int) -> ir.Value:
    first = builder.insert_element(ir.VectorType(value.type, times)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, times)(None))


@intrinsic
def splat(_: Any, value: Type) -> Intrinsic:
    """Broadcast a value to every lane."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        return repeat(builder, args[0], WIDTH)

    return _LANES(types.float32), codegen


@intrinsic
def mask_range(_: Any, lanes: Type, first: Type, last: Type) -> Intrinsic:
    """Keep the lanes [first, last), and set the others to 0."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        numbers = ir.VectorType(_INT32, WIDTH)(list(range(WIDTH)))
        low, high = (repeat(builder, bound, WIDTH) for bound in args[1:])
        inside = builder.and_(
            builder.icmp_signed(">=", numbers, low), builder.icmp_signed("<", numbers, high)
        )
        return builder.select(inside, args[0], _VECTOR(None))

    return _LANES(_LANES, types.int32, types.int32), codegen


@intrinsic
def pointer(_: Any, array: Type, offset: Type) -> Intrinsic:
    """Return the address of an element, which takes one addition out of an inner loop."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        return element_address(context, builder, array, args[0], args[1], ir.FloatType())

    return types.CPointer(types.float32)(array, types.intp), codegen


@intrinsic
def load(_: Any, array: Type, offset: Type) -> Intrinsic:
    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        return builder.load(
            element_address(context, builder, array, args[0], args[1], _VECTOR), align=4
        )

    return _LANES(array, types.intp), codegen


@intrinsic
def store(_: Any, array: Type, offset: Type, lanes: Type) -> Intrinsic:
    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> None:
        address = element_address(context, builder, array, args[0], args[1], _VECTOR)
        builder.store(args[2], address, align=4)

    return types.void(array, types.intp, _LANES), codegen


def _multiply_add(builder: ir.IRBuilder, args: list[ir.Value]) -> ir.Value:
    value_type = args[0].type
    name = f"llvm.fmuladd.v{WIDTH}f32" if value_type == _VECTOR else "llvm.fmuladd.f32"
    return _call(builder, name, value_type, args)


@intrinsic
def multiply_add(_: Any, left: Type, right: Type, addend: Type) -> Intrinsic:
    """Return `left * right + addend` for vectors or scalars, with the same rounding in both."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        return _multiply_add(builder, args)

    return addend(addend, addend, addend), codegen


@intrinsic
def lookahead_tuple(_: Any, value: Type) -> Intrinsic:
    """Return a tuple of `LOOKAHEAD` copies of a value."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        return cgutils.pack_array(builder, [args[0]] * LOOKAHEAD)

    return types.UniTuple(value, LOOKAHEAD)(value), codegen


@intrinsic
def multiply_add_each(
    _: Any, values: Type, starts: Type, offset: Type, weights: Type, sums: Type
) -> Intrinsic:
    """Return `sums[j] + values[starts[j] + offset] * weights` for each j.

    If `weights` is None, each value is multiplied by itself.
    """

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        data, results = context.make_array(values)(context, builder, args[0]).data, []
        for j, total in enumerate(cgutils.unpack_tuple(builder, args[4])):
            start = builder.extract_value(args[1], j)
            value = builder.load(builder.gep(data, [builder.add(start, args[2])]))
            factors = [value, value]
            if weights == _LANES:
                factors = [repeat(builder, value, WIDTH), args[3]]
            results.append(_multiply_add(builder, [*factors, total]))
        return cgutils.pack_array(builder, results)

    return sums(values, starts, types.intp, weights, sums), codegen


@intrinsic
def reduce_max(_: Any, lanes: Type) -> Intrinsic:
    """Return the largest lane. No lane may be NaN."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        name = f"llvm.vector.reduce.fmax.v{WIDTH}f32"
        return _call(builder, name, ir.FloatType(), args, fastmath=("nnan", "nsz"))

    return types.float32(_LANES), codegen


@intrinsic
def first_equal(_: Any, left: Type, right: Type) -> Intrinsic:
    """Return the index of the first lane in which two vectors are equal."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        mask = builder.bitcast(builder.fcmp_ordered("==", *args), ir.IntType(WIDTH))
        return builder.zext(builder.cttz(mask, cgutils.false_bit), ir.IntType(64))

    return types.int64(_LANES, _LANES), codegen


@intrinsic
def prefetch(_: Any, array: Type, offset: Type) -> Intrinsic:
    """Prefetch one vector. The offset may be out of bounds."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> None:
        for line in range(0, WIDTH, 16):
            offset = builder.add(args[1], args[1].type(line))
            address = element_address(context, builder, array, args[0], offset, ir.IntType(8))
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, *map(_INT32, (0, 3, 1))])

    return types.void(array, types.intp), codegen


@intrinsic
def copy_vector(
    _: Any, target: Type, offset: Type, source: Type, source_at: Type, addend: Type
) -> Intrinsic:
    """Copy `COPY_WIDTH` elements, adding an integer to the bits of each."""

    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> None:
        run = ir.VectorType(_INT32, COPY_WIDTH)
        write = element_address(context, builder, target, args[0], args[1], run)
        read = element_address(context, builder, source, args[2], args[3], run)
        sums = builder.add(builder.load(read, align=4), repeat(builder, args[4], COPY_WIDTH))
        builder.store(sums, write, align=4)

    return types.void(target, types.intp, source, types.intp, types.int32), codegen


@intrinsic
def popcount(_: Any, word: Type) -> Intrinsic:
    def codegen(context: Any, builder: ir.IRBuilder, _: Any, args: list[ir.Value]) -> ir.Value:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), codegen
